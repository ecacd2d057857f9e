"""Reads a diagnosis back, and holds each of its claims and numbers to a calculation of our own."""

import re

import numpy as np

from gdviz.advice.causes import CAUSES
from gdviz.explain.sentences import EVIDENCE, OUTCOMES

NUMBER = r"−?(?:∞|\d[\d,]*(?:\.\d+)?(?:e−?\d+)?)"
FIGURE = rf"\((?:{NUMBER}|…|, )+\)|>?{NUMBER}"


def _pattern(template):
    pattern = (
        re.escape(template).replace(r"\{f\}", "[fJ]").replace(r"\{symbol\}", r"(?P<symbol>\S+)")
    )
    pattern = pattern.replace(r"\{step_count\}", r"(?P<steps>1(?= step\b)|(?!1 )[\d,]+) steps?")
    return re.compile(re.sub(r"\\\{(\w+)\\\}", lambda name: f"(?P<{name[1]}>{FIGURE})", pattern))


def quoted(run):
    """The figures in a run's verdict, by name. Its cause and what was seen must both be there."""
    text, said = run.summary, {}
    if run.cause in CAUSES:
        said = _pattern(CAUSES[run.cause].sentence).search(text).groupdict()
    seen = [OUTCOMES[run.cause]] if run.cause in OUTCOMES else EVIDENCE.values()
    found = next(filter(None, (_pattern(template).search(text) for template in seen)), None)
    assert found, f"cannot read: {text}"
    return said | found.groupdict()


def check_arrival(run, said):
    """A run cut at the step of arrival has converged, and one cut an epoch sooner has not."""
    (step,) = values(said.pop("arrival")) if "arrival" in said else (None,)
    assert step == run.converged_at
    epochs = int(step or 0) // run.experiment.batches.per_epoch
    if epochs > 1 and run.experiment.has_rows and run.ending == "complete":
        assert run.first_epochs(epochs).status == "converged"
        assert run.first_epochs(epochs - 1).status != "converged"


def values(text):
    parts = [part for part in text.strip("()").split(", ") if part != "…"]
    plain = (part.replace("−", "-").replace(",", "").replace("∞", "inf") for part in parts)
    return np.array([float(part) for part in plain])


def agrees(text, truth, rel=6e-3, slack=0.0):
    said = values(text)
    return np.isclose(said, np.atleast_1d(truth)[: len(said)], rtol=rel, atol=slack).all()


def stated_rate(s, step):
    return [s.lr, *(rate for first, rate in s.rate_from if first <= step)][-1]


def scheduled_share(s, step):
    return {
        "constant": 1,
        "inverse": 1 / (1 + s.decay * step),
        "exponential": np.exp(-s.decay * step),
        "cosine": np.cos(np.pi / 2 * min(step / s.period, 1)) ** 2 * (step < s.period),
        "step": s.decay ** (step // s.period),
    }[s.schedule]


def rate_at(s, step):
    warmth = min(1, (step + 1) / s.warmup) if s.warmup else 1
    return stated_rate(s, step) * scheduled_share(s, step) * warmth


def limit_at(s, curvature):
    beta = s.momentum
    factor = {
        "sgd": 1,
        "proximal": 1,
        "momentum": 1 + beta,
        "nesterov": (1 + beta) / (1 + 2 * beta),
    }
    return 2 * factor[s.optimizer] / curvature


def growth_at(s, curvature, rate=None):
    """The largest root of the rule's characteristic polynomial."""
    h, beta = (rate or s.lr) * curvature, s.momentum
    polynomial = {
        "sgd": [1, h - 1],
        "proximal": [1, h - 1],
        "momentum": [1, h - 1 - beta, beta],
        "nesterov": [1, (1 + beta) * (h - 1), beta * (1 - h)],
    }
    return np.abs(np.roots(polynomial[s.optimizer])).max()


def last_quarter(series):
    return series[-max(len(series) // 4, 2) :]


def goes_uphill_late(heights):
    return (np.diff(heights[(len(heights) - 1) // 2 :]) > 0).any()
