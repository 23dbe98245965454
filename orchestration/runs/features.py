"""The features that take part in every run."""

import importlib
from pathlib import Path

from orchestration.feature import Feature
from orchestration.warehouse.ledger import Ledger

_PACKAGES = ("transforms", "runners", "lineage")

FEATURES: list[Feature] = [
    importlib.import_module(f"orchestration.{name}.feature").FEATURE
    for name in _PACKAGES
    if (Path(__file__).parents[1] / name / "feature.py").exists()
]


def hidden_columns(ledger: Ledger, table: str) -> set[str]:
    """In lower case: the columns whose values some feature says must not be shown."""
    return {name.lower() for feature in FEATURES for name in feature.hidden_columns(ledger, table)}
