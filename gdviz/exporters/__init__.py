"""Pictures, animations, numbers, scripts and handouts."""
