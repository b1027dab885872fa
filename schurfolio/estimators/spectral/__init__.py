"""Nonlinear shrinkage: the sample's eigenvectors, with corrected eigenvalues."""
