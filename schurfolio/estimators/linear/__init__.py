"""The sample covariance, its linear shrinkage, and simple structures."""
