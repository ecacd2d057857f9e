"""Runs the command line for `python -m gdviz`."""

from gdviz.cli import main

main()
