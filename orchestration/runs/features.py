"""The features that take part in every run."""

from orchestration.core.ledger import Ledger
from orchestration.feature import Feature
from orchestration.runners.feature import FEATURE as RUNNERS
from orchestration.runs.lineage import FEATURE as LINEAGE
from orchestration.runs.transforms.steps import FEATURE as TRANSFORMS

FEATURES: list[Feature] = [TRANSFORMS, RUNNERS, LINEAGE]


def hidden_columns(ledger: Ledger, table: str) -> set[str]:
    """In lower case: the columns whose values some feature says must not be shown."""
    return {name.lower() for feature in FEATURES for name in feature.hidden_columns(ledger, table)}
