"""The folder that holds the samples, lessons and translations in a checkout."""

from pathlib import Path

ROOT = Path(__file__).parent.parent / "resources"
