"""Covariances that follow a fitted law of motion: GARCH variances and DCC correlations."""
