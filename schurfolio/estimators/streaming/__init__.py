"""Estimators with a bounded state, which advance row by row."""
