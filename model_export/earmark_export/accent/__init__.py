"""PASQA (Kawamura et al., 2026): data, networks, training and the report for pitch accent."""
