"""Typeset maths inside ordinary strings.

`markup` marks the maths in a string, `latex` writes gdviz's own symbols and formulas as LaTeX, and
`typesetting` turns LaTeX into outlines.
"""
