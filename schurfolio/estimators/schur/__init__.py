"""Estimators that damp the correlations between blocks of assets."""
