"""Round numbers, for the settings and starts that gdviz chooses."""


def significant(value: float, digits: int) -> float:
    """Rounded to this many significant digits."""
    return float(f"{value:.{digits}g}")
