"""The steps that find which rows of a table with history a run changes, so that only those are written.

They run the history pattern's own query, on the keys for which something new has arrived. That gives the table of a
whole rewrite so long as the same plan wrote the stored rows, since the pattern then leaves every other key as it is.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import (
    SOURCE,
    Expr,
    Schema,
    all_of,
    column,
    identifier,
    select,
    sql,
    table,
)
from orchestration.sql.type_names import FLOATS
from orchestration.transforms.compiler.parsing import tables_read
from orchestration.transforms.compiler.plan import PREVIOUS, STORED, ByKey, Plan, PlanStep

REMOVED, ADDED = "_weir_removed", "_weir_added"
_CHANGES, _KEYS = "weir_changes", "weir_keys"


@dataclass(frozen=True)
class Changes:
    steps: dict[str, PlanStep]
    """They follow the plan's own."""
    staged: list[str]
    """The steps to store, in order. The last has the table's columns, `REMOVED` and `ADDED`."""
    identity: list[str]
    """The columns by which a row to remove is found. None of them is ever NULL."""


def find_changes(plan: Plan, *, translated: bool) -> Changes | None:
    """None if the table can only be written whole. `translated` says that another engine than DuckDB will run them."""
    history, target = plan.history, plan.steps[plan.target]
    if history is None or not target.columns.items() <= plan.given.get(PREVIOUS, {}).items():
        return None
    finder = _Finder(plan, translated=translated)
    return finder.by_key(history) if isinstance(history, ByKey) else finder.appended()


class _Finder:
    def __init__(self, plan: Plan, *, translated: bool) -> None:
        self._plan, self._translated = plan, translated
        self._target = plan.steps[plan.target]
        self._columns = self._target.columns
        self._steps: dict[str, PlanStep] = {}

    def appended(self) -> Changes | None:
        if not isinstance(union := self._target.body, exp.Union):
            return None
        values = {name: column(name) for name in self._columns} | {REMOVED: exp.false(), ADDED: exp.true()}
        self._add_changes(select(values, union.expression.copy()))
        return Changes(self._steps, [_CHANGES], [])

    def by_key(self, history: ByKey) -> Changes | None:
        plan, columns, keys = self._plan, self._columns, history.keys
        merging = plan.needs([plan.target], [plan.accepted])
        merging = [name for name in merging if name not in (PREVIOUS, plan.accepted)]
        if not all(name in plan.steps and isinstance(plan.steps[name].body, exp.Query) for name in merging):
            return None
        if self._translated and any(_is_loose(columns[key]) for key in keys):
            # There `=` does not match a NaN, or a value with a NULL inside, though a partition does.
            return None
        members = self._add("weir_members", columns, _only(history.members, select(columns, PREVIOUS)))
        self._add(_KEYS, {key: columns[key] for key in keys}, self._keys_with_news(history, members))
        arriving = plan.steps[plan.accepted].columns
        arrived = self._add("weir_arrived", arriving, _with_keys(arriving, plan.accepted, _KEYS, keys))
        old = self._add("weir_old", columns, _with_keys(columns, members, arrived, keys))
        names = {plan.accepted: arrived, PREVIOUS: old} | {name: f"weir_again_{name}" for name in merging}
        for step in (plan.steps[name] for name in merging):
            body = _reading(step.body, names)
            reads = [names[name] for name in step.reads]
            self._steps[names[step.name]] = replace(step, name=names[step.name], body=body, reads=reads)
        new = self._add("weir_new", columns, _only(history.members, select(columns, names[plan.target])))
        identity = [*keys, *history.identity]
        self._add_changes(self._differences(old, new, identity))
        return Changes(self._steps, [arrived, old, _CHANGES], identity)

    def _keys_with_news(self, history: ByKey, members: str) -> exp.Select:
        """The keys of the arriving rows that are not already stored, just as they are."""
        keys = history.keys
        compared = [name for name in history.compared if name not in keys or self._is_inexact(name)]
        is_known = [_equal(keys), *self._identical(compared), *filter(None, [history.matches])]
        return (
            _joined(
                {key: column(key, SOURCE) for key in keys}, self._plan.accepted, members, is_known, "left"
            )
            .where(sql("$x is null", x=column(keys[0], STORED)))
            .distinct()
        )

    def _differences(self, old: str, new: str, identity: list[str]) -> exp.Select:
        values = {name: column(name, SOURCE) for name in self._columns}
        values |= {n: sql("coalesce($a, $b)", a=column(n, SOURCE), b=column(n, STORED)) for n in identity}
        for flag, side in ((REMOVED, STORED), (ADDED, SOURCE)):
            values[flag] = sql("$x is not null", x=column(identity[0], side))
        differs = sql("not $same", same=all_of(self._identical(self._columns)))
        return _joined(values, new, old, [_equal(identity)], "full").where(differs)

    def _is_inexact(self, name: str) -> bool:
        return len(self._views(name, SOURCE)) > 1 or self._columns[name] == types.TEXT

    def _identical(self, names: Iterable[str]) -> list[Expr]:
        return [
            exp.paren(sql("$a is not distinct from $b", a=arriving, b=stored))
            for name in names
            for arriving, stored in zip(self._views(name, SOURCE), self._views(name, STORED), strict=True)
        ]

    def _views(self, name: str, side: str) -> list[Expr]:
        """What tells a column's values apart. To SQL, 0 is -0, a month is 30 days, and under a collation a is A."""
        value, type_ = column(name, side), self._columns[name]
        if type_ in FLOATS:
            return [value, sql("case when $x = 0 then atan2($x, -1) end", x=value)]
        if self._translated:
            return [value]
        if type_ == types.TEXT:
            return [sql("encode($x)", x=value)]
        if _is_loose(type_) or type_ == "INTERVAL":
            return [value, sql("encode(cast($x as varchar))", x=value)]
        return [value]

    def _add_changes(self, query: exp.Select) -> None:
        self._add(_CHANGES, self._columns | dict.fromkeys([REMOVED, ADDED], "BOOLEAN"), query)

    def _add(self, name: str, columns: Schema, query: exp.Select) -> str:
        reads = list(dict.fromkeys(found.name for found in tables_read(query)))
        self._steps[name] = PlanStep(name, columns, query, reads, self._target.place)
        return name


def _is_loose(type_: str) -> bool:
    return type_ in FLOATS or types.kind(type_) in ("list", "nested")


def _only(condition: Expr | None, query: exp.Select) -> exp.Select:
    return query.where(condition.copy()) if condition else query


def _equal(names: Iterable[str]) -> Expr:
    return all_of(sql("$a = $b", a=column(name, SOURCE), b=column(name, STORED)) for name in names)


def _joined(
    values: Mapping[str, Expr], left: str, right: str | exp.Select, on: list[Expr], kind: str
) -> exp.Select:
    """Select from `left`, known as `SOURCE`, and `right`, known as `STORED`."""
    other = table(right, STORED) if isinstance(right, str) else right.subquery(STORED)
    query = select(dict(values)).from_(table(left, SOURCE))
    return query.join(other, on=all_of(on), join_type=kind)


def _with_keys(columns: Schema, rows: str, others: str, keys: list[str]) -> exp.Select:
    """Select the rows whose key one of `others` has."""
    values = {name: column(name, SOURCE) for name in columns}
    return _joined(values, rows, select(keys, others).distinct(), [_equal(keys)], "inner")


def _reading(body: object, names: dict[str, str]) -> exp.Query:
    """A copy of a query that reads other tables."""
    assert isinstance(body, exp.Query)
    copy = body.copy()
    for found in tables_read(copy):
        found.set("this", identifier(names[found.name]))
    return copy
