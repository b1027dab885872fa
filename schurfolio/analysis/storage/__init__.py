"""Saving a run as a folder of files, and reading it back."""
