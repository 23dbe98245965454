"""Finds which of the tables that differ are served, the models left stale, and the exposures that read either."""

from orchestration.core import graph
from orchestration.runs.change_review.results import ReachedExposure, TableDiff
from orchestration.runs.change_review.version import ProjectVersion

SERVED = ("serving", "exposure", "leaf")
"""The reasons for which a table counts as served, the strongest first."""


def served_as(before: ProjectVersion, after: ProjectVersion, name: str) -> str | None:
    side = after if name in after.tables else before
    if side.outline.model(name).serving:
        return "serving"
    if after.graph.consumers([name]) or before.graph.consumers([name]):
        return "exposure"
    is_read = any(name in table.parents for table in side.tables.values())
    return None if is_read or side.tables[name].kind in ("source", "seed") else "leaf"


def left_stale(before: ProjectVersion, after: ProjectVersion) -> list[str]:
    """List the models that the change reaches and that were not wholly rebuilt, and all their readers."""
    stale = {
        name
        for name, rule in after.outline.unbuilt.items()
        if name in after.tables or before.outline.unbuilt.get(name) != rule
    }
    for name, table in after.tables.items():
        # A version covers the parents' checksums, and is empty until every period is up to date. A table that
        # a hook has written to has none either, and no inputs.
        is_behind = name in before.tables and table.version == before.tables[name].version != ""
        is_partial = not table.version and any(part.inputs for part in table.slices.values())
        if (is_behind or is_partial) and any(before.checksum(p) != after.checksum(p) for p in table.parents):
            stale.add(name)
    parents = {name: table.parents for name, table in after.tables.items()} | {
        name: [] for name in stale - after.tables.keys()
    }
    reached = graph.reach(graph.invert(graph.restrict(parents, parents)), stale) if stale else set()
    return [name for name in graph.parents_first(parents) if name in reached] if stale else []


def reached_exposures(
    before: ProjectVersion, after: ProjectVersion, entries: list[TableDiff], stale: list[str]
) -> list[ReachedExposure]:
    """An exposure is reached only if a table that it reads itself differs, whatever happened upstream of that."""
    differing = {entry.model: entry for entry in entries if entry.differs}
    names, removed = [*differing, *stale], removed_exposures(before, after)
    found: dict[str, ReachedExposure] = {}
    for consumer in (*after.graph.consumers(names), *before.graph.consumers(names)):
        new = ReachedExposure(consumer["name"], consumer["type"], consumer["owner"], consumer["url"], [])
        exposure = found.setdefault(new.name, new)
        exposure.models = sorted({*exposure.models, *(differing.keys() & consumer["reads"])})
        exposure.stale = sorted({*exposure.stale, *set(stale).intersection(consumer["reads"])})
        exposure.certain = any(not differing[name].unknown for name in exposure.models)
        exposure.removed = exposure.name in removed
    return list(found.values())


def removed_exposures(before: ProjectVersion, after: ProjectVersion) -> set[str]:
    old, new = ({each["name"] for each in side.graph.document["consumers"]} for side in (before, after))
    return old - new
