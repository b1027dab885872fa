"""This package holds linear algebra, clustering, tapering, and the compiling of kernels."""
