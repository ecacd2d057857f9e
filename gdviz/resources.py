"""Where the samples, lessons and translations are, in a checkout."""

from pathlib import Path

ROOT = Path(__file__).parent.parent / "resources"
