"""Verdicts, defaults and fixes for a fit to data."""
