"""Formulas as people write them: parsed into a checked tree, and never executed."""
