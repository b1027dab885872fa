"""These modules download prices from providers, and keep them in a cache on disk."""
