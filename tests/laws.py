"""Seeded curve fits as courses hand them out: everyday laws, in real units, with noise."""

import numpy as np
from scipy.optimize import least_squares


def _between(rng, low, high):
    """Evenly spread over the orders of magnitude."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _elapsed(rng, rows):
    return np.linspace(0, _between(rng, 1e-4, 1e5), rows)


def _years(rng, rows):
    return rng.integers(1790, 2000) + np.arange(rows) * rng.choice([1.0, 1.0, 2.0, 5.0])


def _doses(rng, rows):
    return np.geomspace(1, _between(rng, 30, 3000), rows) * _between(rng, 1e-9, 1e2)


def _positive(rng, rows):
    return np.sort(rng.uniform(0.05, 1, rows)) * _between(rng, 1e-2, 1e4)


def _band(rng, rows):
    return _between(rng, 10, 1e5) * (1 + np.linspace(0, _between(rng, 0.02, 1), rows))


def _kelvins(rng, rows):
    return rng.uniform(250, 600) + np.linspace(0, rng.uniform(30, 120), rows)


# Each is a formula, its x, and its true values. Those follow from u, which draws a number between
# two others, the size of y, and the span and the middle of x.
# fmt: off
LAWS = {
    "decay": ("a*exp(-b*x)", _elapsed, lambda u, y, span, mid: [y, u(1, 6) / span]),
    "cooling": ("a*exp(-x/b)+c", _elapsed, lambda u, y, span, mid: [y, span / u(2, 6), y * u(0.1, 10)]),
    "charging": ("a*(1-exp(-b*x))", _elapsed, lambda u, y, span, mid: [y, u(1.5, 6) / span]),
    "two decays": ("a*exp(-b*x)+c*exp(-d*x)", _elapsed,
                   lambda u, y, span, mid: [y, u(8, 15) / span, y * u(0.4, 1), u(0.7, 1.5) / span]),
    "dose in blood": ("a*(exp(-b*x)-exp(-c*x))", _elapsed,
                      lambda u, y, span, mid: [y, u(2, 3) / span, u(9, 20) / span]),
    "growth in years": ("a*exp(b*x)", _years, lambda u, y, span, mid: _from_year(y, min(u(1, 3) / span, 0.15), mid)),
    "growth above a level": ("a*exp(b*x)+c", _years,
                             lambda u, y, span, mid: [*_from_year(y, min(u(2, 4) / span, 0.15), mid), y * u(0.5, 5)]),
    "compound interest": ("a*(1+b)^x", lambda rng, rows: np.arange(rows, dtype=float),
                          lambda u, y, span, mid: [y, u(1, 3) / span]),
    "logistic": ("a/(1+exp(-b*(x-c)))", _years,
                 lambda u, y, span, mid: [y, u(6, 14) / span, mid + span * u(-0.2, 0.2)]),
    "logistic from zero": ("a/(1+b*exp(-c*x))", _elapsed, lambda u, y, span, mid: [y, u(10, 200), u(7, 12) / span]),
    "Gompertz": ("a*exp(-b*exp(-c*x))", _elapsed, lambda u, y, span, mid: [y, u(3, 10), u(4, 8) / span]),
    "Michaelis-Menten": ("a*x/(b+x)", _doses, lambda u, y, span, mid: [y, mid * u(0.5, 2)]),
    "Hill": ("d+(a-d)/(1+(x/c)^b)", _doses, lambda u, y, span, mid: [y, u(0.8, 3), mid * u(0.5, 2), y * u(0.05, 0.4)]),
    "power law": ("a*x^b", _positive, lambda u, y, span, mid: [y, u(-1.5, 3)]),
    "inverse square": ("a/(x+b)^2+c", _positive, lambda u, y, span, mid: [y, span * u(0.1, 0.5), y / span**2]),
    "logarithm": ("a*log(1+x/b)", _positive, lambda u, y, span, mid: [y, span * u(0.02, 0.3)]),
    "Gaussian peak": ("a*exp(-(x-b)^2/(2*c^2))+d", _band,
                      lambda u, y, span, mid: [y, mid + span * u(-0.2, 0.2), span * u(0.07, 0.2), y * u(0, 2)]),
    "Lorentzian peak": ("a/(1+((x-b)/c)^2)", _band,
                        lambda u, y, span, mid: [y, mid + span * u(-0.2, 0.2), span * u(0.06, 0.2)]),
    "seasons": ("a*sin(b*x+c)+d", _years, lambda u, y, span, mid: [y, u(7, 20) / span, u(-3, 3), y * u(0, 5)]),
    "damped wave": ("a*exp(-b*x)*cos(c*x+d)", _elapsed,
                    lambda u, y, span, mid: [y, u(1, 3) / span, u(8, 22) / span, u(-3, 3)]),
    "Arrhenius": ("a*exp(-b/(8.314*x))", _kelvins, lambda u, y, span, mid: [y * 1e6, u(3e4, 9e4)]),
    "Weibull": ("a*(1-exp(-(x/b)^c))", _positive, lambda u, y, span, mid: [y, span * u(0.3, 0.5), u(1, 4)]),
}
# fmt: on


def _from_year(size, rate, year):
    return [size * np.exp(-rate * year), rate]


def predict(formula, params, x):
    """By Python itself, so that it shares nothing with gdviz's parser."""
    names = vars(np) | dict(zip("abcd", params, strict=False)) | {"x": x}
    with np.errstate(all="ignore"):
        return eval(formula.replace("^", "**"), names)


def law(seed):
    """The data, the formula, and the half MSE that SciPy reaches from the true values."""
    rng = np.random.default_rng(seed)
    formula, draw_x, draw_true = list(LAWS.values())[seed % len(LAWS)]
    x = draw_x(rng, int(_between(rng, 12, 120)))
    true = np.array(draw_true(rng.uniform, _between(rng, 1e-4, 1e6), np.ptp(x), np.median(x)))
    y = predict(formula, true, x)
    y = y + y.std() * _between(rng, 0.003, 0.08) * rng.normal(size=len(x))

    def errors(shares):
        return (predict(formula, shares * true, x) - y) / y.std()

    found = least_squares(
        errors, np.ones(len(true)), jac="cs", ftol=1e-13, xtol=1e-13, gtol=None, max_nfev=5000
    )
    return (x, y), formula, found.cost * y.var() / len(x)


def is_fitted(run, best_loss):
    """Whether the exact fit is SciPy's, and the descent arrives there."""
    is_best = abs(run.exact.loss / best_loss - 1) < 0.001
    return is_best and run.status == "converged" and run.loss[-1] <= 1.03 * best_loss


def starts_visibly_off(run):
    """Whether the first curve misses the best by a tenth of the SD of y, or more."""
    return run.loss[0] - run.exact.loss > 0.1**2 * run.experiment.data.y.var() / 2
