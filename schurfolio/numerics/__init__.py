"""Linear algebra, clustering, tapering, and the compiling of numerical kernels."""
