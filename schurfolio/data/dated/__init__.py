"""This package puts tables other than prices on the prices' rows, as they were known then."""
