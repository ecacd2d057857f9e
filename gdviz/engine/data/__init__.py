"""Data sets: their rows, the features made from their columns, and the batches of a run."""
