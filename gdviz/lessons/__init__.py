"""Lessons: their format, how they are loaded, and how a learner's answers are judged."""
