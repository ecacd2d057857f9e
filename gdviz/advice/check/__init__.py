"""Checks the history of someone's own loop. Start at finding.py; the mistakes are in loops.py."""
