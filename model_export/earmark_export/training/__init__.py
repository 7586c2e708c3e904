"""Batches, losses, the optimiser and the loop."""
