"""The allocators, one family to a file."""
