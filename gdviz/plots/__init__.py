"""Plots: each draws the scene that it is given as shapes in pixels. No Qt."""
