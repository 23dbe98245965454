"""Decides whether what the ledger says of a view can stand in for reading it.

A view is computed anew for each query, so its rows need not be those that were measured.
"""

from collections.abc import Callable, Iterable

from orchestration.core import graph
from orchestration.runs.candidate import Candidate


def views_are_as_measured(
    candidate: Candidate, names: Iterable[str], is_repeatable: Callable[[str], bool]
) -> bool:
    """Check each view among these tables, and each view that those read. `is_repeatable` is given its SQL."""
    tables = candidate.ledger.tables

    def views(among: Iterable[str]) -> list[str]:
        return [name for name in among if name in tables and tables[name].is_view]

    for name in graph.walk(lambda view: views(tables[view].parents), views(names)):
        node = candidate.project.nodes.get(name)
        sql = node and candidate.compiled.get(name, node.sql)
        # It is stale if a hook has written to its table since it was built.
        if not (node and sql) or candidate.planner.is_stale(node) or not is_repeatable(sql):
            return False
    return True
