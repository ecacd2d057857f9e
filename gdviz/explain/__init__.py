"""What gdviz says about a run: its diagnosis, its worked step and its report. No Qt."""
