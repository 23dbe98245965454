"""The values that a schema judges, as SQL: a row, a column of a plain type, and JSON or a part of it."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from orchestration.sql import json_values
from orchestration.sql.trees import Expr, column, constant, render, sql
from orchestration.transforms.json_schema.problems import Condition, Problem, first, when

_OPENINGS = {"object": "{", "array": "[", "string": '"', "null": "n"}
_IDLE_ZEROS = r'("(?:[^"\\]|\\.)*")|(\.\d*[1-9])0*\b|\.0+\b'


class SharedParts:
    """The parts of JSON columns that several checks read, so that each is extracted once for a row."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._parts: dict[str, Expr] = {}

    def share(self, part: Expr) -> Expr:
        name = self._names.setdefault(render(part, pretty=False), f"_weir_part_{len(self._names) + 1}")
        self._parts.setdefault(name, part.copy())
        return column(name)

    def layers(self, problems: list[Expr]) -> list[dict[str, Expr]]:
        """The columns to add, in steps, before these problems. A part that is read once is put in its place."""
        reads: dict[str, list[exp.Column]] = {name: [] for name in self._parts}

        def note(node: Expr) -> None:
            for found in node.find_all(exp.Column):
                reads.get(found.name, []).append(found)

        for problem in problems:
            note(problem)
        kept = {}
        for name, part in reversed(self._parts.items()):
            if len(reads[name]) == 1:
                reads[name][0].replace(part)
            elif reads[name]:
                kept[name] = part
            if reads[name]:
                note(part)
        depths: Counter[str] = Counter()
        layers: dict[int, dict[str, Expr]] = {}
        for name, part in reversed(kept.items()):
            depths[name] = 1 + max((depths[found.name] for found in part.find_all(exp.Column)), default=0)
            layers.setdefault(depths[name], {})[name] = part
        return [layers[depth] for depth in sorted(layers)]


class Value:
    path: str
    """Where it is within its field, such as `coordinates[*]`."""
    kinds: dict[str, Condition]
    """The kinds that it may be, each with the condition that it is. An integer is a `number`."""
    text: Expr
    number: Expr
    truth: Expr
    is_whole = False
    format: str | None = None
    """The format that its type vouches for."""

    def fault(self, what: str) -> Expr:
        return constant(f"{self.path} {what}".lstrip())

    def path_to(self, name: str) -> str:
        return f"{self.path}.{name}" if self.path else name

    def lift(self, problem: Problem) -> Problem:
        """A problem of this value as one of its row, wherever in the row the value is."""
        return problem


class Scalar(Value):
    def __init__(
        self, node: Expr, kind: str, path: str, *, is_whole: bool = False, format: str | None = None
    ) -> None:
        self.text = self.number = self.truth = node
        self.kinds, self.path, self.is_whole, self.format = {kind: True}, path, is_whole, format


Judge = Callable[[Scalar, Value], Problem]
"""Gives the problem of an object's member from its key and its value, or of an item from its position and value."""


@dataclass
class Row(Value):
    members: dict[str, tuple[Condition, Value]]
    """Each column: whether the row has it, and its value if so."""
    path: str = ""
    kinds: dict[str, Condition] = field(default_factory=lambda: {"object": True})

    def has(self, name: str) -> Condition:
        return self.members[name][0] if name in self.members else False

    def member(self, name: str) -> Value:
        return self.members[name][1]

    @property
    def member_count(self) -> Expr:
        ones = [sql("case when $has then 1 end", has=has) for has, _ in self.members.values()]
        return sql("list_count([$ones])", ones=ones or [None])

    def each_member(self, judge: Judge, but: Collection[str] = ()) -> Problem:
        return first(
            when(has, judge(Scalar(constant(name), "string", f"the name {name}"), value))
            for name, (has, value) in self.members.items()
            if name not in but
        )


class Json(Value):
    """JSON text with no space before it. Inside a loop, `shared` is None and `loops` counts the loops."""

    def __init__(
        self,
        node: Expr,
        path: str,
        shared: SharedParts | None,
        loops: int = 0,
        lift: Callable[[Problem], Problem] = lambda problem: problem,
    ) -> None:
        self.path, self._shared, self._loops, self._lift = path, shared, loops, lift
        self.node = self._once(node)
        self.truth = self._starts_with("t")
        self.kinds = {kind: self._starts_with(opening) for kind, opening in _OPENINGS.items()}
        self.kinds |= {"boolean": exp.or_(self.truth, self._starts_with("f")), "number": self._is_number}

    def _starts_with(self, opening: str) -> Expr:
        return sql("starts_with($x, $opening)", x=self.node, opening=opening)

    @property
    def _is_number(self) -> Expr:
        return sql(
            """not substring(cast($x as varchar), 1, 1) in ('{', '[', '"', 'n', 't', 'f')""", x=self.node
        )

    def _once(self, part: Expr) -> Expr:
        return self._shared.share(part) if self._shared else part

    def lift(self, problem: Problem) -> Problem:
        return self._lift(problem)

    @cached_property
    def text(self) -> Expr:  # type: ignore[override]
        return self._once(json_values.unquoted(self.node))

    @cached_property
    def number(self) -> Expr:  # type: ignore[override]
        return sql("try_cast(cast($x as varchar) as double)", x=self.node)

    @property
    def canonical(self) -> Expr:
        return canonical(self.node)

    def has(self, name: str) -> Condition:
        return sql("$x is not null", x=self.member(name).node)

    def member(self, name: str) -> "Json":
        return self._part(json_values.member(self.node, name), self.path_to(name))

    @property
    def member_count(self) -> Expr:
        return sql("length($keys)", keys=self._once(json_values.keys(self.node)))

    def each_member(self, judge: Judge, but: Collection[str] = ()) -> Problem:
        key = self._variable
        keys = self._once(json_values.keys(self.node))
        is_other = sql("not $key in ($names)", key=key, names=list(but)) if but else True
        value = self._each(json_values.member(self.node, key), self.path_to("*"), "object", keys)
        problem = judge(Scalar(key, "string", f"a name in {self.path}" if self.path else "a name"), value)
        return self._first_in(keys, when(is_other, problem))

    @cached_property
    def items(self) -> Expr:
        return self._once(json_values.items(self.node))

    @property
    def item_count(self) -> Expr:
        return sql("length($items)", items=self.items)

    def item(self, index: int) -> "Json":
        return self._part(json_values.at(self.items, constant(index + 1)), f"{self.path}[{index}]")

    def each_item(self, judge: Callable[["Json"], Problem]) -> Problem:
        return self._first_in(self.items, judge(self._any_item))

    def each_position(self, judge: Judge, start: int = 0) -> Problem:
        """As `each_item`, from an index on, and with each item's position, counted from 1."""
        positions = sql("generate_series($start, $count)", start=start + 1, count=self.item_count)
        item = self._each(json_values.at(self.items, self._variable), f"{self.path}[*]", "array", positions)
        return self._first_in(positions, judge(Scalar(self._variable, "number", ""), item))

    def count_items(self, test: Callable[["Json"], Expr]) -> Expr:
        return sql("length($kept)", kept=self._loop("list_filter", self.items, test(self._any_item)))

    @property
    def distinct_item_count(self) -> Expr:
        return json_values.count_distinct(self._loop("list_transform", self.items, self._any_item.canonical))

    @property
    def _variable(self) -> Expr:
        return column(f"weir_each_{self._loops + 1}")

    @property
    def _any_item(self) -> "Json":
        return self._each(self._variable, f"{self.path}[*]", "array", self.items)

    def _part(self, node: Expr, path: str) -> "Json":
        return Json(node, path, self._shared, self._loops, self._lift)

    def _each(self, node: Expr, path: str, kind: str, values: Expr) -> "Json":
        def lift(problem: Problem) -> Problem:
            return self._lift(when(self.kinds[kind], self._first_in(values, problem)))

        return Json(node, path, None, self._loops + 1, lift)

    def _loop(self, function: str, values: Expr, body: Expr) -> Expr:
        return sql(f"{function}($values, lambda {self._variable.name}: $body)", values=values, body=body)

    def _first_in(self, values: Expr, problem: Problem) -> Problem:
        if problem is None:
            return None
        found = self._loop("list_transform", values, problem)
        return json_values.at(sql("list_filter($x, lambda found: found is not null)", x=found), constant(1))


def canonical(document: Expr) -> Expr:
    """Text that is the same for equal JSON values, whatever the order of keys, and with 1.0 as 1."""
    ordered = json_values.with_sorted_keys(document)
    return sql(r"regexp_replace(cast($x as varchar), $zeros, '\1\2', 'g')", x=ordered, zeros=_IDLE_ZEROS)
