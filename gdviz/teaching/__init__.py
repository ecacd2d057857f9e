"""What gdviz says about a run, and how it paces and compares runs. No Qt."""
