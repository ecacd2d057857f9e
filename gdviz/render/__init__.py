"""Turns the shapes that plots draw into pixels with Qt, or into SVG without it."""
