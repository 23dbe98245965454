"""The features that take part in every run."""

import importlib
from pathlib import Path

from orchestration.feature import Feature

_PACKAGES = ("transforms", "runners", "lineage")

FEATURES: list[Feature] = [
    importlib.import_module(f"orchestration.{name}.feature").FEATURE
    for name in _PACKAGES
    if (Path(__file__).parents[1] / name / "feature.py").exists()
]
