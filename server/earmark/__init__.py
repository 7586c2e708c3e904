"""Earmark: speech quality scores for live calls."""
