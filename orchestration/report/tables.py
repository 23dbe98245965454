"""Gathers what the report says of each table, and the graph of tables and exposures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orchestration.core.ledger import Table
from orchestration.core.project import Node, Project
from orchestration.drills.results import Drill
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.secret_names import SecretNames
from orchestration.report.findings import Findings
from orchestration.report.formats import count
from orchestration.report.graph import lay_out
from orchestration.report.grid import Grid
from orchestration.runs.state import TableState

STATE_TONES = {
    "failed": "fail",
    "blocked": "fail",
    "incomplete": "warn",
    "stale": "stale",
    "missing": "unknown",
    "current": "pass",
}
_TONES = ("fail", "warn", "waived", "stale", "unknown", "pass")
_NODE_HEIGHT = 46
"""As in `static/diagram.css`."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str
    classification: str | None
    has_lineage: bool


@dataclass
class TableView:
    name: str
    node: Node | None
    """As the project has it now."""
    table: Table | None
    """As the described generation has it."""
    state: TableState | None
    """None in a preview, and where the state cannot be worked out."""
    parents: list[str]
    columns: list[Column]
    grid: Grid | None
    blind_spots: list[Drill]

    @property
    def kind(self) -> str:
        return self.node.kind if self.node else self.table.kind if self.table else "table"

    @property
    def has_changed(self) -> bool:
        """Whether some of its rows were built by other code than the project's."""
        return bool(self.node and self.table and set(self.table.rules) - {self.node.rule})

    @property
    def flags(self) -> list[tuple[str, str]]:
        """The tone and the words of each thing about it that needs attention, the worst first."""
        words = {
            "fail": "failing check",
            "warn": "warning",
            "waived": "waived check",
            "unknown": "unknown check",
        }
        found: list[tuple[str, str]] = []
        if self.state and self.state.state != "current":
            found.append((STATE_TONES[self.state.state], self.state.state))
        for state in words:
            if self.grid and (rows := self.grid.having(state)):
                found.append((state, count(len(rows), words[state])))
        if self.blind_spots:
            found.append(("warn", count(len(self.blind_spots), "blind spot")))
        return sorted(found, key=lambda flag: _TONES.index(flag[0]))

    @property
    def is_checked(self) -> bool:
        return self.grid is not None and self.grid.state != "learning"

    @property
    def urgency(self) -> int:
        """Lowest for what needs attention most."""
        return _TONES.index(self.tone) if self.flags else len(_TONES)

    @property
    def tone(self) -> str:
        """Green needs a check that passed, and nothing against it."""
        return next((tone for tone, _ in self.flags), "pass" if self.is_checked else "unknown")


def table_views(
    project: Project | None,
    described: Findings,
    blocked: Findings | None,
    states: Mapping[str, TableState],
    drills: list[Drill],
    secret: SecretNames,
) -> dict[str, TableView]:
    """List the tables of the generation, and those that only the blocked candidate or the project has."""
    nodes = project.nodes if project else {}
    ledgers = [each.ledger for each in (described, blocked) if each]
    graphs = [FieldGraph.stored_in(ledger) for ledger in ledgers]
    used = (name for name in states if project and name in nodes and _is_shown(project, nodes[name]))
    checked = (name for each in (described, blocked) if each for name in each.grids)
    views = {}
    for name in dict.fromkeys([*(n for ledger in ledgers for n in ledger.tables), *used, *checked]):
        node = nodes.get(name)
        place = next((n for n, ledger in enumerate(ledgers) if name in ledger.tables), 0)
        built = ledgers[place].tables.get(name)
        views[name] = TableView(
            name,
            node,
            described.ledger.tables.get(name),
            states.get(name),
            built.parents if built else node.parents if node else [],
            _columns(name, node, built, graphs[place], secret, has_lineage=place == 0),
            described.grids.get(name),
            [drill for drill in drills if drill.blind_spot and name == (drill.model or drill.table)],
        )
    return views


def _is_shown(project: Project, node: Node) -> bool:
    return not node.is_source or project.is_used(node)


def _columns(
    name: str,
    node: Node | None,
    table: Table | None,
    graph: FieldGraph | None,
    secret: SecretNames,
    has_lineage: bool,
) -> list[Column]:
    """List the columns as they were built, or as they are declared if the table has not been."""
    declared = node.columns if node else {}
    texts = {column.lower(): about.get("description") or "" for column, about in declared.items()}
    typed = (
        table.columns
        if table and table.columns
        else [(c, d.get("data_type") or "") for c, d in declared.items()]
    )
    lineage = graph.table(name) if graph else None
    return [
        Column(
            secret.column(name, column),
            type_.lower(),
            texts.get(column.lower(), ""),
            lineage.classes.get(column) if lineage else None,
            bool(has_lineage and lineage and column in lineage.columns),
        )
        for column, type_ in typed
    ]


def exposures_of(project: Project | None, described: Findings) -> list[dict[str, Any]]:
    """List the exposures that the generation recorded, or the project's if it recorded no lineage."""
    if graph := FieldGraph.stored_in(described.ledger):
        return graph.consumers(table.name for table in graph)
    return [
        {"name": each.name, "type": each.type, "owner": each.owner, "reads": each.parents}
        for each in (project.exposures if project else [])
    ]


def table_graph(views: Mapping[str, TableView], exposures: list[dict[str, Any]]) -> dict[str, Any]:
    """Give what `static/tables.js` draws."""
    numbers = {name: number for number, name in enumerate(views)}
    nodes = [
        {"name": view.name, "tone": view.tone, "note": _note(view), "isFlagged": bool(view.flags)}
        for view in views.values()
    ]
    nodes += [
        {
            "name": each["name"],
            "note": " · ".join(filter(None, [each["type"], each["owner"]])),
            "isExposure": True,
        }
        for each in exposures
    ]
    parents = [*(view.parents for view in views.values()), *(each["reads"] for each in exposures)]
    edges = ((numbers[name], end) for end, names in enumerate(parents) for name in names if name in numbers)
    return {"nodes": nodes, "layout": lay_out([_NODE_HEIGHT] * len(nodes), edges)}


def _note(view: TableView) -> str:
    if view.flags:
        return " · ".join(words for _, words in view.flags[:2])
    size = count(view.table.rows, "row") if view.table and view.table.stored else view.kind
    return size if view.is_checked else f"{size} · {'drift is learning' if view.grid else 'no checks'}"
