"""This package explains a return or a risk, by asset, by group and by named factor."""
