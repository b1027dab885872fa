"""This package tells whether a signal is any good, before anything is optimised on it."""
