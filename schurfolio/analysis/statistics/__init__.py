"""This package computes each strategy's metrics, and the tests that compare strategies."""
