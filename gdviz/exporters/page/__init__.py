"""Exports an experiment or a lesson as one self-contained web page.

The real plots are recorded as frames of SVG, which the scripts in resources/page play back.
"""
