"""Whether a transform may go on from the rows that its table holds. The ledger records how they were masked."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from orchestration.core.project import Node
from orchestration.core.stored import StoredFormat
from orchestration.transforms.evolution import require_allowed_change, require_same_masks
from orchestration.transforms.hydration.store import Artifact, TransformStore

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


@dataclass
class _Masks:
    format: int
    fields: dict[str, str]


_FORMAT = StoredFormat(_Masks, version=1)


def check_stored_rows(
    candidate: "Candidate", store: TransformStore, artifact: Artifact, node: Node, place: str
) -> None:
    """Stop the run on a change that the stored rows can't follow. Call this before the table is built."""
    ledger, document = candidate.ledger, f"masks.{node.name}"
    stored, recorded = ledger.tables.get(node.name), ledger.documents.get(document)
    if stored and stored.columns and node.keeps_history and not candidate.full_refresh:
        old, new = dict(stored.columns), store.as_stored_types(artifact.models[node.name])
        reset = f"run `weir transform run {node.name} --full-refresh`"
        masks = _FORMAT.load(recorded, "the ledger").fields if recorded else {}
        require_same_masks(masks, artifact.masks, old, new, place=place, reset=reset)
        require_allowed_change(
            artifact.evolution, old, new, artifact.required_fields, place=place, reset=reset
        )
    if artifact.masks:
        ledger.documents[document] = asdict(_Masks(_FORMAT.version, artifact.masks))
    else:
        ledger.documents.pop(document, None)
