"""Takes out of a candidate what the project no longer builds."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestration.core import graph
from orchestration.core.ledger import Ledger, Table
from orchestration.core.project import Project

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def leftovers(project: Project, ledger: Ledger, selected: Collection[str]) -> list[str]:
    """Tables whose node has gone, or is about to be built under another name."""
    return [
        name
        for name, table in ledger.tables.items()
        if name not in project.nodes or (name in selected and project.nodes[name].relation != table.relation)
    ]


def drop_removed_models(candidate: "Candidate", drop: Collection[str]) -> None:
    """A table that keeps history is kept, unless `drop` names it. So is one that a remaining view reads."""
    project, ledger, database = candidate.project, candidate.ledger, candidate.database
    gone = {name: ledger.tables.pop(name) for name in leftovers(project, ledger, candidate.scope.selected)}
    gone |= {name: ledger.retained.pop(name) for name in _no_longer_retained(candidate) if name not in gone}
    under_views = _read_by_remaining_views(candidate, gone)
    for name, table in gone.items():
        if ledger.files.pop(name, None) is not None:
            database.drop("weir_quarantine", name.split(".", 1)[1])
        if _hand_over(candidate, table):
            continue
        if table.keeps_history or (table.kind == "seed" and name in project.disabled_seeds):
            moved = name in project.nodes
            ledger.retained[f"{table.schema}.{table.identifier}" if moved else name] = replace(
                table, keeps_history=True
            )
            if name not in drop:
                why = "holds history" if table.keeps_history else "was seeded"
                candidate.notices.append(
                    f"{table.relation} {why}, so it is kept, though no model builds it now."
                )
        elif name in under_views and name not in project.nodes:
            ledger.retained[name] = table
        elif table.stored:
            database.drop(table.schema, table.identifier, table.catalog)
    for table in [ledger.retained.pop(name) for name in drop if name in ledger.retained]:
        database.drop(table.schema, table.identifier)
    if candidate.base.catalog not in ("", ledger.catalog):
        # Views embed the catalog's name, which follows the profile's file.
        for name in [name for name, table in ledger.tables.items() if table.is_view]:
            view = ledger.tables.pop(name)
            database.drop(view.schema, view.identifier)
    known = {*ledger.tables, *(check.key for check in project.checks), *project.hooks}
    ledger.seen = {name: seen for name, seen in ledger.seen.items() if name in known}


def _no_longer_retained(candidate: "Candidate") -> list[str]:
    """Those that were kept only for a view, and those that a source has come to declare."""
    declared = {node.relation.lower() for node in candidate.project.sources if node.origin == "stored"}
    retained = candidate.ledger.retained
    return [
        name
        for name, table in retained.items()
        if not table.keeps_history or table.relation.lower() in declared
    ]


def _read_by_remaining_views(candidate: "Candidate", gone: dict[str, Table]) -> set[str]:
    """A view that this run does not select stays as it was built, over the tables that it had then."""
    tables = candidate.ledger.tables
    views = [
        table for name, table in tables.items() if table.is_view and name not in candidate.scope.selected
    ]
    read = {parent for view in views for parent in view.parents} & gone.keys()
    return graph.reach(lambda name: gone.keys() & gone[name].parents if gone[name].is_view else (), read)


def _hand_over(candidate: "Candidate", table: Table) -> bool:
    """Leave the table to another node that now has its name, as when a seed gives way to a source."""
    ledger, relation = candidate.ledger, table.relation.lower()
    successors = [
        n for n in candidate.project.nodes.values() if n.has_table and n.relation.lower() == relation
    ]
    for heir in successors if table.stored else ():
        if heir.keeps_history and not heir.is_source:
            ledger.tables.setdefault(heir.name, replace(table, version="", kind=heir.kind))
            return True
        if heir.origin == "stored" and not table.is_view:
            # Rows that a seed or a model made are not in the profile's file, and cannot be made again.
            is_only_copy = table.keeps_history or table.kind != "source"
            inherited = replace(table, version="", kind="source", parents=[], keeps_history=is_only_copy)
            ledger.tables.setdefault(heir.name, inherited)
            return True
    return False
