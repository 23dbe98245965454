"""The types that a spec gives the columns of its main input, for the reader of a file to read them by."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from orchestration.errors import WeirError
from orchestration.landing.spec import Expected, fold
from orchestration.sql.type_names import TEXT, family, is_integer
from orchestration.transforms.compiler.binder import Binder
from orchestration.transforms.spec.load import Transform, Use

_PASSING_FAMILIES = ("deduplication", "joins", "validation")
_PASSING_PATTERNS = ("filter", "trim", "lower", "upper", "coalesce", "derive")
"""With those families: the patterns that may read a column, and do not parse its text."""


@dataclass
class _Column:
    """A column of the file, as it is followed through the steps."""

    types: list[str] = field(default_factory=list)
    is_read: bool = False
    """Something reads it before it is converted."""
    is_converted: bool = False
    """It was converted in place, so later steps no longer see the file's values."""

    @property
    def expected(self) -> Expected:
        types = [type_ for type_ in self.types if type_ != TEXT]
        # A day and a decimal lose most by a detour, so theirs is the text that all the conversions get.
        first = max(types, key=lambda type_: type_.startswith(("DATE", "DECIMAL")), default=None)
        is_direct = not self.is_read and len(set(map(family, self.types))) == 1
        return Expected(first or (TEXT if is_direct else None), is_direct)


def expected_types(transform: Transform) -> dict[str, Expected]:
    """Follow each column through renames to its first conversion: a `cast`, a field's type or a mapping.

    A column that a step computes anew, or may parse in its own way, is expected to have no type.
    """
    with closing(Binder()) as binder:
        return _Walk(transform, binder).run()


def _words(value: Any) -> Iterator[str]:
    """Every text in a step's parameters, with the keys of mappings that the user wrote."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _words(item)


def _mentions(value: Any, name: str) -> bool:
    return any(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text) for text in _words(value))


def _bare_name(expression: str | None) -> str | None:
    found = re.fullmatch(r'\s*(?:([^\W\d]\w*)|"([^"]+)")\s*', expression or "")
    return found and (found[1] or found[2])


def _renamed(params: dict[str, Any]) -> dict[str, str]:
    """The new names by the old, in any spelling. They are read here, as a workspace may have its own older `rename`."""
    old, new = params.get("old") or params.get("from_name"), params.get("to") or params.get("to_name")
    return (params.get("mappings") or params.get("rename") or {}) | ({old: new} if old and new else {})


class _Walk:
    def __init__(self, transform: Transform, binder: Binder) -> None:
        self._transform, self._binder = transform, binder
        self._passed: list[Use] = []
        self._columns: dict[str, _Column] = {}

    def run(self) -> dict[str, Expected]:
        transform, spec = self._transform, self._transform.spec
        mapped = set(map(fold, spec.mappings))
        fields = {item.field.name: item.field.type for item in transform.fields}
        steps = [use for use in transform.steps if not use.pattern.history]
        for phase in ("pre", "post"):
            for use in (use for use in steps if use.phase == phase):
                self._step(use)
            for name, type_ in fields.items():
                if fold(name) not in mapped:
                    self._convert(name, type_)
        by_name = {fold(name): type_ for name, type_ in fields.items()}
        for name, mapping in spec.mappings.items():
            if source := _bare_name(mapping.source):
                self._convert(source, mapping.type or by_name.get(fold(name), "any"), is_final=False)
        computed = [mapping.source for mapping in spec.mappings.values() if not _bare_name(mapping.source)]
        early = [item.model_dump() for item in spec.inputs.values()]
        written = [*(use.params.model_dump() for use in steps), spec.quality.model_dump()]
        reads_input = transform.main not in (None, "source") and _mentions(written, transform.main or "")
        for name, column in self._columns.items():
            late = [computed, spec.quality.model_dump()] if fold(name) not in by_name or mapped else []
            column.is_read |= reads_input or _mentions([early, late], name)
        # The fields come first, in their order, which is that of a file without a header.
        order = sorted(self._columns, key=[*fields, *self._columns].index)
        return {name: self._columns[name].expected for name in order}

    def _step(self, use: Use) -> None:
        if use.pattern.id == "cast":
            for name, type_ in use.params.model_dump()["columns"].items():
                self._convert(name, type_, rounds=True)
        self._passed.append(use)

    def _convert(self, name: str, type_name: str, *, rounds: bool = False, is_final: bool = True) -> None:
        """Record a conversion of the column that is now called `name`, if it is the file's column's first."""
        origin, is_read = self._origin(name)
        if origin is None:
            return
        known = next((other for other in self._columns if fold(other) == fold(origin)), None)
        if known and (is_final or self._columns[known].is_converted):
            return
        column = self._columns.setdefault(known or origin, _Column())
        column.is_converted = is_final
        if is_read is None or type_name == "any":
            column.is_read = True
            return
        with suppress(WeirError):  # the compiler reports an unknown type, in its place
            column.types.append(self._binder.type_named(type_name, self._transform.place))
            # `cast` rounds a number to an integer, and would refuse the same as text.
            column.is_read |= is_read or (rounds and is_integer(column.types[-1]))

    def _origin(self, name: str) -> tuple[str | None, bool | None]:
        """Trace a column back to the file. Also say whether a step reads it, or None if one may parse it."""
        is_read: bool | None = False
        for use in reversed(self._passed):
            params, pattern = use.params.model_dump(), use.pattern
            if pattern.id in ("rename", "select_rename"):
                pairs = _renamed(params)
                old = next((old for old, new in pairs.items() if fold(new) == fold(name)), None)
                if old is None and fold(name) in map(fold, pairs):
                    return None, None
                name = old or name
            elif pattern.id == "derive" and fold(params["field"]) == fold(name):
                source = _bare_name(params["sql_duckdb"] or params["sql"])
                name, is_read = source or name, True if source and is_read is not None else None
            elif pattern.runtime == "python" or pattern.id == "sql":
                is_read = None if is_read is None or _mentions(list(params.values()), name) else True
            elif pattern.id not in ("select", "drop", "cast") and _mentions(list(params.values()), name):
                passes = pattern.id in _PASSING_PATTERNS or pattern.family in _PASSING_FAMILIES
                is_read = True if passes and is_read is not None else None
        return name, is_read
