"""A window's state, its undo history, the jobs that compute its runs, and the scenes to draw.

Nothing here uses Qt.
"""
