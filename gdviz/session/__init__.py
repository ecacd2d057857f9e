"""The state of a window, its undo history and the jobs that compute its runs. No Qt."""
