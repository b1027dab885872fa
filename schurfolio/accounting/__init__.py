"""An account's positions and cash, the costs that it pays, and the orders that change it."""
