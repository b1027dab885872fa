"""This package fits models of change over time: GARCH variances and DCC correlations."""
