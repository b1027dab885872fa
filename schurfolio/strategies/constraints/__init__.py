"""The constraints, each a small object that states limits on one decision's weights."""
