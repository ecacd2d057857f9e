"""Checks the history of someone's own training loop, and names its mistake if it has one.

Start at finding.py. The mistakes are in mistakes.py.
"""
