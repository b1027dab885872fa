"""This package saves a run as a folder of files, and reads it back."""
