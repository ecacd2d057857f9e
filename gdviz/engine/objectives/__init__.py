"""What descent runs on: models of data, and functions."""
