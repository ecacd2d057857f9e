"""Sweeps, the parts of a step, and checking a learner's own loop. No wording, and no Qt."""
