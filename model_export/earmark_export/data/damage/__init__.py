"""The kinds of damage that calls suffer. Each function returns its `Outcome`."""
