"""The market as it was known on each row: prices, eligible assets, benchmark and tables."""
