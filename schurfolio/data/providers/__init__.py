"""Downloads, and the cache that they pass through."""
