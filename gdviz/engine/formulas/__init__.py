"""Formulas as people write them. They are parsed into a checked tree, and never executed."""
