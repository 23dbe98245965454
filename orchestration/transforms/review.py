"""Asks for a review of the suggested mappings that are too doubtful to promote."""

from typing import Any

from orchestration.config.yaml import Place
from orchestration.errors import ConflictError
from orchestration.transforms.acceptance import is_accepted_as_it_stands
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.model import Spec


def require_reviewed(name: str, data: Any, place: Place) -> None:
    """Each mapping under the spec's threshold must be marked as reviewed, or the whole spec accepted."""
    if not isinstance(data, dict) or is_accepted_as_it_stands(data):
        return
    spec = validate(Spec, data, place)
    doubtful = {
        field: mapping.confidence
        for field, mapping in spec.mappings.items()
        if mapping.confidence is not None and mapping.confidence < spec.review_below and not mapping.reviewed
    }
    if doubtful:
        listed = ", ".join(f"{field} ({confidence:g})" for field, confidence in doubtful.items())
        raise ConflictError(
            f"{name} stays as it was. These mappings have a confidence under {spec.review_below:g}, and need a "
            f"review: {listed}.",
            place=place / "mappings" / next(iter(doubtful)),
            fix=f"Check each and give it `reviewed: true`, or accept them all with `weir transform accept {name}`.",
        )
