"""This package declares every setting once, and reads specs. `declared` explains the form."""
