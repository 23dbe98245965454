"""Takes out of a candidate what the project no longer builds."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestration.project.model import Project
from orchestration.warehouse.ledger import Ledger

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def leftovers(project: Project, ledger: Ledger, selected: Collection[str]) -> list[str]:
    """Tables whose node has gone, or is about to be built under another name."""
    return [
        name
        for name, table in ledger.tables.items()
        if name not in project.nodes or (name in selected and project.nodes[name].relation != table.relation)
    ]


def tidy(candidate: "Candidate", drop: Collection[str]) -> None:
    """A table that keeps history is kept, unless `drop` names it."""
    ledger, database = candidate.ledger, candidate.database
    by_relation = {n.relation.lower(): n.name for n in candidate.project.models if n.keeps_history}
    for name in leftovers(candidate.project, ledger, candidate.scope.selected):
        table = ledger.tables.pop(name)
        if ledger.files.pop(name, None) is not None:
            database.drop("weir_quarantine", name.split(".", 1)[1])
        if heir := by_relation.get(table.relation.lower()):
            # Another model has taken over the table, as when a model is given versions.
            ledger.tables.setdefault(
                heir, replace(table, version="", kind=candidate.project.nodes[heir].kind)
            )
        elif table.keeps_history:
            moved = name in candidate.project.nodes
            ledger.retained[f"{table.schema}.{table.identifier}" if moved else name] = table
            if name not in drop:
                candidate.notices.append(
                    f"{table.relation} holds history, so it is kept, though no model builds it now."
                )
        elif table.stored:
            database.drop(table.schema, table.identifier, table.catalog)
    for table in [ledger.retained.pop(name) for name in drop if name in ledger.retained]:
        database.drop(table.schema, table.identifier)
    if candidate.base.catalog not in ("", ledger.catalog):
        # Views embed the catalog's name, which follows the profile's file.
        for name in [name for name, table in ledger.tables.items() if table.is_view]:
            view = ledger.tables.pop(name)
            database.drop(view.schema, view.identifier)
