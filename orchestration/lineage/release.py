"""Decides which audiences may see each column of a released model."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from orchestration.config.settings import Release
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage.classification import LEVELS, RESTRICTED, NeededReview, level_of, masking_review
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.settings import Governance
from orchestration.lineage.tables import TableLineage


def checked_release(release: Release, table: TableLineage, governance: Governance, place: str) -> Release:
    """Check the names in a model's release settings, and spell each column as the table does."""

    def refuse(cause: str, fix: str) -> WeirError:
        return WeirError(f"meta.weir.release of {table.name}: {cause}", place=place, fix=fix)

    def column(name: str) -> str:
        if (found := table.column_named(name)) is None:
            raise refuse(f"there is no column '{name}'.", did_you_mean(name, table.columns))
        return found

    known = governance.policy.audiences
    for audience in release.audiences:
        if audience not in known:
            hint = f"{did_you_mean(audience, known)} " if known else ""
            raise refuse(
                f"there is no audience '{audience}'.", f"{hint}Audiences are listed in lineage/policy.yml."
            )
    for name, audiences in release.access.items():
        if strangers := [audience for audience in audiences if audience not in release.audiences]:
            cause = f"access to {name} is given to '{strangers[0]}', to whom the model is not released."
            raise refuse(cause, "Add it to `audiences`, or take it out of `access`.")
    groups = release.small_groups
    if groups:
        count, keys = column(groups.count), list(map(column, groups.keys))
        groups = groups.model_copy(update={"count": count, "keys": keys})
        if count in keys:
            raise refuse(f"{count} is both the count and a key.", "Take it out of `keys`.")
    access = {column(name): audiences for name, audiences in release.access.items()}
    return release.model_copy(update={"access": access, "small_groups": groups})


def masking_reviews(
    graph: FieldGraph, model: str, release: Release, governance: Governance
) -> dict[str, NeededReview]:
    """Give the review that each restricted column needs."""
    required = {}
    for column, level in graph.table(model).classes.items():
        if level == RESTRICTED:
            required[column] = masking_review(graph, (model, column), release.access.get(column, []))
            required[column].find_among(governance.reviews)
    return required


def decisions(
    graph: FieldGraph, model: str, release: Release, reviews: dict[str, NeededReview], governance: Governance
) -> Iterator[dict[str, Any]]:
    """Yield whether each audience may see each column, and why."""
    for audience, column in product(release.audiences, graph.table(model).columns):
        level, clearance = level_of(graph, (model, column)), governance.policy.audiences[audience].clearance
        allowed, reason = _decide(level, clearance, audience, release.access.get(column), reviews.get(column))
        about = {"model": model, "column": column, "audience": audience, "classification": level}
        yield about | {"allowed": allowed, "reason": reason}


def _decide(
    level: str, clearance: str, audience: str, access: list[str] | None, need: NeededReview | None
) -> tuple[bool, str]:
    if access is not None and audience not in access:
        return False, "its access policy does not name this audience"
    if need is None:
        if access is not None:
            return True, "its access policy names this audience"
        allowed = LEVELS.index(level) <= LEVELS.index(clearance)
        return allowed, f"it is {level}, and the audience is cleared for {clearance}"
    if access is None:
        return False, "it is restricted, and has no access policy"
    if need.review is None:
        return False, "it is restricted, and has no masking review of this version"
    return True, f"its access policy names this audience, and {need.review['by']} reviewed its masking"
