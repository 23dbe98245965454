"""Finds which of the tables that differ are served, and the exposures that read them."""

from orchestration.runs.change_review.results import ReachedExposure, TableDiff
from orchestration.runs.change_review.version import ProjectVersion

SERVED = ("serving", "exposure", "leaf")
"""The reasons for which a table counts as served, the strongest first."""


def served_as(side: ProjectVersion, name: str) -> str | None:
    if side.outline.model(name).serving:
        return "serving"
    if side.graph.consumers([name]):
        return "exposure"
    is_read = any(name in table.parents for table in side.tables.values())
    return None if is_read or side.tables[name].kind in ("source", "seed") else "leaf"


def reached_exposures(
    before: ProjectVersion, after: ProjectVersion, entries: list[TableDiff]
) -> list[ReachedExposure]:
    """An exposure is reached only if a table that it reads itself differs, whatever happened upstream of that."""
    differing = {entry.model: entry for entry in entries if entry.differs}
    removed = [name for name, entry in differing.items() if entry.change == "removed"]
    found: dict[str, ReachedExposure] = {}
    for consumer in (*after.graph.consumers(differing), *before.graph.consumers(removed)):
        new = ReachedExposure(consumer["name"], consumer["type"], consumer["owner"], consumer["url"], [])
        exposure = found.setdefault(new.name, new)
        exposure.models = sorted({*exposure.models, *(differing.keys() & consumer["reads"])})
        exposure.certain = any(not differing[name].unknown for name in exposure.models)
    return list(found.values())
