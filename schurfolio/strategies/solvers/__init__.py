"""This package describes limits on the weights, and finds the best weights within them."""
