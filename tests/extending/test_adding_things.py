"""A rule, a schedule and a row loss are each added by one definition, in a copy of the engine."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

RULE = """

DRAG = Constant("drag", "c", "Drag", "How long the push stays weak.", POSITIVE, (1, 20, "linear"))


@rule("Ramp", Family.PLAIN, "d ← t/(t + c)·d + g; θ ← θ − η·d", ("d",), {DRAG: 3.0})
def ramp(state: State, loss: Loss, lr: float, t: int, c: float) -> State:
    theta, d = state
    d = t / (t + c) * d + loss.gradient(theta)
    return theta - lr * d, d
"""
SCHEDULE = """

HALF_LIFE = Constant("half_life", "H", "Half-life", "Steps in which the rate halves.", POSITIVE)


@schedule("Halving", "η·0.5^(t/H)", {HALF_LIFE: 500.0})
def halving(lr: float, t: Array, half_life: float) -> Array:
    return lr * 0.5 ** (t / half_life)
"""
ROW_LOSS = """

SOFTNESS = Constant("softness", "k", "Softness", "How wide the round part is.", POSITIVE)


@row_loss("Soft absolute", {SOFTNESS: 2.0}, name="soft")
@dataclass(frozen=True)
class Soft(RowLoss):
    k: float
    solver = Solver.NEWTON
    slope_formula = "e/√(e² + k²)"
    has_bounded_slope = True

    def best_constant(self, y):
        return np.median(y)

    def value(self, z, y, xp):
        return xp.sqrt((z - y) ** 2 + self.k**2) - self.k

    def slope(self, z, y):
        return (z - y) / np.hypot(z - y, self.k)

    def curvature(self, z, y):
        return self.k**2 / np.hypot(z - y, self.k) ** 3
"""
IMPORTS = "\nfrom dataclasses import dataclass\nfrom gdviz.engine.declarations import POSITIVE, Constant\n"


def test_three_short_definitions_bring_everything_else(tmp_path, torch):
    for folder in ("gdviz", "resources", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("test_*"))
    for name in ("main.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name, definition in (("optimizers", RULE), ("schedules", SCHEDULE), ("losses", ROW_LOSS)):
        with (tmp_path / "gdviz" / "engine" / f"{name}.py").open("a", encoding="utf-8") as file:
            file.write(IMPORTS + definition)
    checks = Path(__file__).with_name("added.py").relative_to(ROOT)
    line = [sys.executable, "-m", "pytest", "-q", "--no-skips", str(checks)]
    done = subprocess.run(
        line, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    assert done.returncode == 0, done.stdout[-5000:]
