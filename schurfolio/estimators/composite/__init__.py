"""The estimators in this package are built from other estimators."""
