"""Cuts audio into model steps, and runs the steps of all streams in batches."""
