"""What can be trusted in a panel of prices: its calendar, jumps, pegs, and the audit."""
