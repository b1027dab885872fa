"""This package makes the HTML report and its figures."""
