"""Risk models, through which allocators read a covariance."""
