"""The built-in functions, each with a domain, start and rate that show it well."""

from dataclasses import dataclass
from math import pi

from gdviz.i18n import N_

USUAL_DOMAIN = (-5.0, 5.0)  # of each variable in a typed formula


@dataclass(frozen=True)
class Function:
    label: str
    formula: str
    domain: tuple[float, ...]
    init: tuple[float, ...]
    lr: float
    epochs: int


FUNCTIONS = {
    "cosine": Function(N_("Cosine"), "cos(x)", (-pi, pi), (0.6,), 0.3, 40),
    "cliff": Function(N_("Cliff"), "x*(x + 1) - 10*step(x - 1.59)", (-pi, pi), (-3,), 0.1, 40),
    "double-well": Function(N_("Double well"), "x^4 - 3x^2 + x", (-2.1, 2.1), (1.9,), 0.02, 40),
    "bowl": Function(N_("Narrow bowl"), "x^2 + 10y^2", (-5, 5, -2.5, 2.5), (-4.5, 1.8), 0.085, 50),
    "saddle": Function(N_("Saddle"), "x^2 - y^2 + y^4/8", (-3, 3, -3, 3), (-2.6, 0.002), 0.08, 80),
    "rosenbrock": Function(
        "Rosenbrock", "(1 - x)^2 + 100(y - x^2)^2", (-2, 2, -1, 3), (-1, 2), 0.001, 15_000
    ),
    "himmelblau": Function(
        "Himmelblau", "(x^2 + y - 11)^2 + (x + y^2 - 7)^2", (-5, 5, -5, 5), (-0.5, -0.5), 0.01, 60
    ),
    "beale": Function(
        "Beale",
        "(1.5 - x + x*y)^2 + (2.25 - x + x*y^2)^2 + (2.625 - x + x*y^3)^2",
        (-1, 4, -1.5, 1.5),
        (0.5, 1.2),
        0.02,
        1000,
    ),
    "egg-crate": Function(
        N_("Egg crate (many minima)"),
        "(x^2 + y^2)/4 - 2cos(2x) - 2cos(2y)",
        (-5, 5, -5, 5),
        (-4.2, 2),
        0.04,
        40,
    ),
}
