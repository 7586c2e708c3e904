"""Scores many files on all cores, from folders or a manifest to a table of results."""
