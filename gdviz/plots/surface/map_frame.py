"""Fitting a map to its box, so that what matters fills it."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.frame import Frame
from gdviz.plots.surface.cost_surface import CostSurface, grid_over
from gdviz.session.scene import Scene

SLIVER = 0.3  # of the box; a fit's frame that fills less is stretched
LEAST_OVAL = 2.5  # a stretched valley stays this many times as long as it is wide
LEAST_KEPT = 0.55  # of a domain's side
MOST_WIDENED = 1.4
NOTCHES = 16  # a crop moves in so many steps, so that it seldom does while a rate is dragged


def extra_stretch(filled: Array, thinness: Array) -> float:
    """Up units to show per unit across, where a thin valley would leave the path a sliver.

    `filled` is the share of the box that the frame takes along each axis.
    """
    thin = int(filled.argmin())
    times = min(0.6 / filled[thin], thinness[thin] / LEAST_OVAL)
    if not (filled[thin] < SLIVER and times > 1.5):
        return 1.0
    times = 2 ** (np.floor(2 * np.log2(times)) / 2)  # in steps, so that a drag seldom alters it
    return float(1 / times if thin else times)


def needed_of_domain(scene: Scene, surface: CostSurface, domain: Frame) -> Array:
    """The corners of a box around the stars and the paths, as shares of the domain."""
    low, size = domain.low, domain.size
    points = [surface.stars]
    for _index, track in scene.sharing("surface_key"):
        points.append(track.places(scene.pair, track.route(scene.pair, low, low + size, size)))
    shares = (np.concatenate(points) - low) / size
    first, last = np.nanmin(shares, axis=0) - 0.05, np.nanmax(shares, axis=0) + 0.05
    return np.array([np.floor(first * NOTCHES), np.ceil(last * NOTCHES)]).clip(0, NOTCHES) / NOTCHES


def filling(surface: CostSurface, domain: Frame, needed: Array, filled: Array) -> Frame:
    """A domain that would leave too much of the box empty, cropped one way and widened the other.

    One with gaps stays whole, and one is widened only where that shows no better ground.
    """
    heights = surface.heights(grid_over(domain, 25))
    if not np.isfinite(heights).all():
        return domain
    thin = int(filled.argmin())
    (first, last), spare = needed[:, 1 - thin], filled[thin]
    kept = max(last - first, LEAST_KEPT, spare)
    start = np.clip((1 - kept) / 2, last - kept, first)
    more = (min(kept / spare, MOST_WIDENED) - 1) / 2

    def frame(margin: float) -> Frame:
        shares = np.array([[-margin, start], [1 + margin, start + kept]])
        return Frame.around(domain.low + domain.size * (shares[:, ::-1] if thin else shares), 0)

    sign = surface.objective.sign
    around = sign * surface.heights(grid_over(frame(more), 41))
    best = (sign * surface.heights(surface.stars)).min(initial=np.inf)
    is_worse = not surface.on_a_slope.any() and (around >= best).all()
    return frame(more if is_worse else 0)
