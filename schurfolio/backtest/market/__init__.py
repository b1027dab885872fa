"""This package serves the prices, universe, benchmark and tables as known on each row."""
