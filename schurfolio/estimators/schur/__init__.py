"""The estimators in this package damp the correlations between blocks of assets."""
