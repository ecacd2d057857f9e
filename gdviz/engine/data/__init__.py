"""Rows, their features and their batches."""
