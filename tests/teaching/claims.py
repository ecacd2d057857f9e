"""Reads a diagnosis back, and holds each of its claims and numbers to a calculation of our own."""

import re

import numpy as np

from gdviz.teaching.sentences import SENTENCES

NUMBER = r"−?(?:∞|\d[\d,]*(?:\.\d+)?(?:e−?\d+)?)"
FIGURE = rf"\((?:{NUMBER}|…|, )+\)|>?{NUMBER}"
LAGGING = (
    rf"After (?P<steps>{NUMBER}) steps? (?P<symbol>\S+) is (?P<lagging>{NUMBER}), "
    rf"and its best value is (?P<wanted>{NUMBER})\."
)


def quoted(text):
    """The figures in a diagnosis, by name."""
    for template in SENTENCES.values():
        pattern = re.escape(template.replace("{f}", "f")).replace(r"\{lagging\}", LAGGING)
        pattern = pattern.replace(r"\{step_count\}", r"(?P<steps>1(?= step\b)|(?!1 )[\d,]+) steps?")
        pattern = re.sub(r"\\\{(\w+)\\\}", lambda name: f"(?P<{name[1]}>{FIGURE})", pattern)
        if found := re.match(pattern, text):
            return found.groupdict()
    raise AssertionError(f"cannot read: {text}")


def values(text):
    parts = [part for part in text.strip("()").split(", ") if part != "…"]
    plain = (part.replace("−", "-").replace(",", "").replace("∞", "inf") for part in parts)
    return np.array([float(part) for part in plain])


def agrees(text, truth, rel=6e-3, slack=0.0):
    said = values(text)
    return np.isclose(said, np.atleast_1d(truth)[: len(said)], rtol=rel, atol=slack).all()


def claim_of(text, claims):
    """The one phrase of `claims` that the diagnosis holds."""
    (phrase,) = (phrase for phrase in claims if phrase in text)
    return phrase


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
