"""Compares codecs and other systems, after Lanzendörfer, Grötschla and Wattenhofer (2026)."""
