"""Verdicts, defaults and fixes for a run on a function."""
