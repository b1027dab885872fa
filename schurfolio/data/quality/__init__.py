"""These modules judge what can be trusted in a panel of prices: its calendar, jumps and pegs."""
