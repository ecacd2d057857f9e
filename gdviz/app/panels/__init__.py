"""The widgets that the window is made of."""
