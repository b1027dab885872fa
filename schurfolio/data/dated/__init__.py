"""Tables other than prices, put on the prices' rows as they were known at the time."""
