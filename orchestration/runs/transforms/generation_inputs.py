"""Finds the inputs of a generated transform, and decides what of them may leave the machine."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestration.core.graph import reach
from orchestration.core.project import Node
from orchestration.errors import UsageError, WeirError, did_you_mean
from orchestration.landing.spec import BOOKKEEPING
from orchestration.lineage.assess import Assessor
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.masking import restricted_columns
from orchestration.lineage.secret_names import SecretNames
from orchestration.project.describe_settings import declared_restricted
from orchestration.runs.session import Session
from orchestration.runs.transforms.hydration import column_forecast
from orchestration.sql import ident
from orchestration.sql.trees import SOURCE, find_name
from orchestration.sql.type_names import Schema
from orchestration.transforms.acceptance import not_accepted
from orchestration.transforms.generation.inputs import Inputs, InputTable
from orchestration.transforms.hydration.store import hydration_state

if TYPE_CHECKING:
    import pyarrow

TRIAL_ROWS = 1000


def read_inputs(session: Session, given: Sequence[str], rows_to_send: int) -> Inputs:
    """Each of `given` is a model, transform or `source.table`, with `ALIAS=` before it or without."""
    nodes, store = _by_alias(session, given), session.transforms
    disclosure, inputs = _Disclosure(session), Inputs([], [], [], [])
    with closing(column_forecast(session, store, session.project)) as forecast:
        for alias, node in nodes.items():
            owner = forecast.owner(node.name)
            if (owner and store.artifact(owner) is None) or (found := forecast.of(node.name)) is None:
                raise WeirError(
                    f"The columns of '{node.name}' are not known until it is built.",
                    fix="Run `weir run` first.",
                )
            columns = {n: t for n, t in found.items() if node.origin != "landing" or n not in BOOKKEEPING}
            real = InputTable(alias, node.name, columns, _first_rows(session, node, columns))
            disclosure.add(inputs, node, real, rows_to_send)
    return inputs


def _by_alias(session: Session, given: Sequence[str]) -> dict[str, Node]:
    if not given:
        raise UsageError("No input is named.", place="input", fix="Name a model or a table with --input.")
    nodes = {name: node for name, node in session.project.nodes.items() if node.has_table}
    found: dict[str, Node] = {}
    for text in given:
        alias, _, written = (part.strip() for part in text.rpartition("="))
        if (name := find_name(written, nodes) or find_name(f"landing.{written}", nodes)) is None:
            if (entry := session.transforms.entries.get(written)) and entry.pending:
                raise not_accepted(entry.name, entry.file)
            cause = f"The warehouse has no model, transform or source '{written}'."
            raise UsageError(cause, place="input", fix=did_you_mean(written, nodes))
        alias = alias or re.sub(r"\W|^(?=\d)", "_", name.rpartition(".")[2], flags=re.ASCII)
        if not re.fullmatch(r"[A-Za-z_]\w*", alias, re.ASCII) or find_name(
            alias, [*found, *([SOURCE] * bool(found))]
        ):
            fix = f"Give it another, of letters, digits and _, as `other={written}`."
            raise UsageError(f"The alias '{alias}' is taken, or is not valid.", place="input", fix=fix)
        found[alias] = nodes[name]
    return found


def _first_rows(session: Session, node: Node, columns: Schema) -> "pyarrow.Table | None":
    table = session.ledger.tables.get(node.name)
    if not (session.published and table and table.stored):
        return None
    if not (listed := ", ".join(ident(name) for name, _ in table.columns if name in columns)):
        return None
    with session.published.read() as database:
        return database.fetch_arrow(f"select {listed} from {table.relation} limit {TRIAL_ROWS}")


class _Disclosure:
    """A column is restricted if the published lineage says so, or would with the project's settings of today."""

    def __init__(self, session: Session) -> None:
        self._session = session
        today = Assessor(session.workspace, session.project).reclassified(session.ledger)
        self._graphs = [graph for graph in (FieldGraph.stored_in(session.ledger), today) if graph]
        self._names = SecretNames(*self._graphs)

    def add(self, inputs: Inputs, node: Node, real: InputTable, rows_to_send: int) -> None:
        restricted = self._restricted(node, real.columns)
        columns = {
            name: _without_values(type_) if name in restricted else type_
            for name, type_ in real.columns.items()
            if self._names.column(node.name, name) == name
        }
        if not columns:
            raise WeirError(
                f"The name of each column of '{node.name}' is a restricted value.", fix="Use another input."
            )
        described = {
            name.strip('"').lower(): own.get("description") or "" for name, own in node.columns.items()
        }
        open_ = [name for name in columns if name not in restricted]
        sent = InputTable(
            real.alias,
            node.name,
            columns,
            None,
            node.description,
            {n: described.get(n.lower(), "") for n in open_},
        )
        if rows_to_send and (reason := self._why_no_rows(node, real)):
            inputs.notes.append(f"No rows of {node.name} were sent, as {reason}.")
        elif rows_to_send and real.rows and (kept := [n for n in open_ if n in real.rows.column_names]):
            sent = replace(sent, rows=real.rows.select(kept).slice(0, rows_to_send))
        inputs.sent.append(sent)
        inputs.real.append(real)
        hidden = (name for name in real.columns if name not in open_)
        inputs.withheld.extend(f"{node.name}.{self._names.column(node.name, name)}" for name in hidden)

    def _restricted(self, node: Node, columns: Schema) -> set[str]:
        """A column that lineage has not seen yet counts as restricted if anything above it is."""
        traced = {name.lower() for graph in self._graphs for name in graph.table(node.name).columns}
        found = {name.lower() for graph in self._graphs for name in restricted_columns(graph, node.name)}
        above = [other for other in self._upstream(node) if other is not node]
        may_inherit = any(declared_restricted(other, ["", *other.columns]) for other in above)
        return declared_restricted(node, columns) | {
            name for name in columns if name.lower() in found or (may_inherit and name.lower() not in traced)
        }

    def _why_no_rows(self, node: Node, real: InputTable) -> str | None:
        if real.rows is None:
            return "it is not published yet"
        if not any(node.name in graph for graph in self._graphs):
            return "the published generation has no lineage to say which of its columns are restricted"
        store = self._session.transforms
        for other in self._upstream(node):
            entry = store.entries.get(other.settings.get("transform", ""))
            if entry and hydration_state(store, entry) != "hydrated":
                return f"{entry.file} has edits that are not hydrated, which may restrict a column"
        return None

    def _upstream(self, node: Node) -> list[Node]:
        project = self._session.project
        return [project.nodes[name] for name in reach(project.parents, [node.name])]


def _without_values(type_: str) -> str:
    """An enum's type lists its values, and the members of a struct may be named after some."""
    if type_.startswith("ENUM(") and type_.endswith(")"):
        return "VARCHAR"
    return "JSON" if re.search(r"ENUM\(|STRUCT\(|UNION\(", type_) else type_
