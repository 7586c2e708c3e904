"""Builds the streaming model: degrade, label, train, evaluate, export."""
