"""Where the samples, lessons and translations are, once installed as gdviz.resources."""

from pathlib import Path

ROOT = Path(__file__).parent
