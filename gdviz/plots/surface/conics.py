"""The contour of a quadratic in two parameters that passes through a point."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry

POINTS = 241


def contour_through(point: Array, centre: Array, hessian: Array, reach: float) -> Array:
    """An ellipse or, around a saddle, both branches of a hyperbola out to this far from the centre."""
    curvatures, axes = np.linalg.eigh(hessian)
    if not curvatures.all():
        return np.empty((0, 2))
    level = (point - centre) @ hessian @ (point - centre)
    radii = np.sqrt(np.abs(level / curvatures))
    if curvatures[0] * curvatures[1] > 0:
        angles = np.linspace(0, 2 * np.pi, POINTS)
        return centre + np.column_stack([np.cos(angles), np.sin(angles)]) * radii @ axes.T
    if not radii.all():  # the point lies on one of the two straight lines through the saddle
        ways = np.array([[1, 1], [1, -1]]) * np.sqrt(
            np.abs(curvatures[::-1] / curvatures).clip(max=1)
        )
        return geometry.apart([centre + np.outer([-reach, reach], axes @ way) for way in ways])
    angles = np.linspace(-1, 1, POINTS) * np.arcsinh(reach / radii.max())
    branch = np.column_stack([np.sinh(angles), np.cosh(angles)])  # it crosses the rising axis
    branch = (branch if level > 0 else branch[:, ::-1]) * radii @ axes.T
    return geometry.apart([centre + branch, centre - branch])
