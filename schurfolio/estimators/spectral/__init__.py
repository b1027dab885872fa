"""Nonlinear shrinkage keeps the sample eigenvectors and corrects the eigenvalues."""
