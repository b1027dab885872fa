"""Each constraint is a small object that states limits on one decision's weights."""
