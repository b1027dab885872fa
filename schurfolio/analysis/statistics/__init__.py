"""The figures of each strategy, and the tests that compare strategies."""
