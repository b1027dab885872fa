"""Every setting but the constraints and costs, which are terms. `declared` explains the form."""
