"""This package records a finished run: its returns, events, notes and provenance."""
