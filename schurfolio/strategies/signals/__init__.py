"""This package turns signals, whether built in or a user's, into yearly expected returns."""
