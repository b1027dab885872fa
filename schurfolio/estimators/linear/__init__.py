"""This package holds the sample covariance, its linear shrinkage, and simple structures."""
