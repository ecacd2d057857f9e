"""The cost surface, seen from above, in 3-D and as a slice."""
