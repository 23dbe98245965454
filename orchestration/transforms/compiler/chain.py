"""The path of the good rows through a transform, and the places where rejected rows leave it.

A rejection first only flags its rows, in a hidden column. They travel on through steps that they can't
affect, so that they collect every rule that they fail, and leave before any other step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.core.checks import Severity
from orchestration.sql.trees import SOURCE, Expr, Schema, any_of, column, named, select, sql
from orchestration.transforms.compiler.plan import PythonCall, Rule
from orchestration.transforms.compiler.step_graph import StepGraph, TableAliases


@dataclass(frozen=True)
class Rejection:
    rule: str
    when: Expr
    """True for a row that fails. With `field`: its offending value as text, and NULL for a good row."""
    description: str
    severity: Severity = "error"
    field: str | None = None
    harmless: bool = False
    """What is wrong with the row is now a NULL, on which no later expression can fail."""


@dataclass(frozen=True)
class Flag:
    rejection: Rejection
    name: str

    @property
    def raised(self) -> Expr:
        return sql("$x is not null", x=column(self.name)) if self.rejection.field else column(self.name)


@dataclass(frozen=True)
class Exit:
    step: str
    columns: Schema
    flags: list[Flag]


class Chain:
    def __init__(self, graph: StepGraph, tables: TableAliases, source_names: Sequence[str]) -> None:
        self.graph = graph
        self.current: str | None = None
        self.flags: list[Flag] = []
        self.exits: list[Exit] = []
        self.rules: dict[str, Rule] = {}
        self.rewritten: set[str] = set()
        """Columns whose values a step may have changed since this was last cleared."""
        self._tables = tables
        self._source_names = source_names
        self._flags_made = 0

    @property
    def columns(self) -> Schema:
        hidden = {flag.name for flag in self.flags}
        every = self.graph.columns(self.current) if self.current else {}
        return {name: type_ for name, type_ in every.items() if name not in hidden}

    @property
    def rejected(self) -> Expr | None:
        """True for the rows that are only travelling on to be quarantined."""
        errors = [flag.raised for flag in self.flags if flag.rejection.severity == "error"]
        return any_of(errors) if errors else None

    def scope(self, source: str | None = None) -> dict[str, str]:
        source = source or self.current
        if source is None:
            return dict(self._tables)
        return {**dict.fromkeys(self._source_names, source), **self._tables, SOURCE: source}

    def carry(
        self, label: str, query: exp.Select, place: Place, rejections: Sequence[Rejection] = ()
    ) -> None:
        """Add a step that selects straight from `source`, and that flagged rows pass through."""
        query, before = query.copy(), self.columns
        joined = SOURCE if query.args.get("joins") else None
        kept = [item.name for item in query.expressions if _is_from_source(item)]
        new_flags = [self._flag(rejection) for rejection in rejections]
        if not joined and [item.name for item in query.expressions[: len(before)]] == kept == list(before):
            query.set("expressions", [exp.Star(), *query.expressions[len(before) :]])
        else:
            query.select(*(column(flag.name, joined) for flag in self.flags), copy=False)
        query.select(*(named(flag.name, flag.rejection.when) for flag in new_flags), copy=False)
        self.current = self.graph.add(label, query, self.scope(), place).name
        self.flags += new_flags
        self.rewritten |= set(self.columns) - set(kept)

    def add(
        self, label: str, body: exp.Query | PythonCall, place: Place, extra: TableAliases | None = None
    ) -> None:
        """Add a step of any shape. Call `check` first, as flags do not pass through it."""
        self.current = self.graph.add(label, body, {**self.scope(), **(extra or {})}, place).name
        self.rewritten |= set(self.columns)

    def check(self, label: str, rejections: Sequence[Rejection], place: Place) -> None:
        """Flag the rows that fail these rules too, then divert every flagged row to its quarantine or warning."""
        if rejections:
            self.carry(f"{label}_checked", select(self.columns), place, rejections)
        if self.flags and self.current:
            self.graph.steps[self.current].shared = True
            self.exits.append(Exit(self.current, self.columns, self.flags))
            valid = select(self.columns)
            if rejected := self.rejected:
                valid = valid.where(sql("not $x", x=rejected))
            self.current = self.graph.add(f"{label}_valid", valid, self.scope(), place).name
            self.flags = []

    def _flag(self, rejection: Rejection) -> Flag:
        self._flags_made += 1
        self.rules.setdefault(rejection.rule, Rule(rejection.rule, rejection.severity, rejection.description))
        return Flag(rejection, f"_weir_{self._flags_made}_{rejection.rule}")


def _is_from_source(item: Expr) -> bool:
    return isinstance(item, exp.Column) and item.table in ("", SOURCE)
