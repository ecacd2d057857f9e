"""Fast paths, which take the same steps as descent.py in less time.

A rule gets a fast path only where tracing it shows that the path gives the same steps.
"""
