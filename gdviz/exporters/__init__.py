"""Exports: pictures, animations, web pages, CSV tables, scripts and handouts.

Start with task.py, which takes the options of options.py to the writer for each format.
"""
