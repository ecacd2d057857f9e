"""The same steps as descent.py, sooner. A rule takes a path here only where that is proved equal."""
