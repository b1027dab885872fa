"""This package reads a vendor's factor model, checks it, and serves it date by date."""
