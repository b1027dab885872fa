"""Streaming estimators keep a state of bounded size, and advance row by row."""
