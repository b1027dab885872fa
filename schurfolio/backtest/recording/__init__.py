"""What a finished run records: its returns, events, notes and provenance."""
