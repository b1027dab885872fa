"""Estimators that are built around others."""
