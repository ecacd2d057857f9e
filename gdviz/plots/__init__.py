"""Views that draw the scene they are given, for the window and for exports alike."""
