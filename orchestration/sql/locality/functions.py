"""Tells built-in scalar functions from aggregates, and both from macros, which may read any table."""

from collections import defaultdict
from enum import Enum
from functools import cached_property

from sqlglot import exp

from orchestration.sql.locality import syntax
from orchestration.sql.locality.inputs import Fetch, NotLocal


class Kind(Enum):
    SCALAR = "scalar"
    AGGREGATE = "aggregate"


TRACKED = {
    *("year", "quarter", "month", "week", "day", "isoyear", "isodow", "yearweek", "weekofyear", "weekday"),
    *("dayofweek", "dayofmonth", "dayofyear", "day_of_week", "day_of_month", "day_of_year", "year_of_week"),
    *("week_of_year", "hour", "minute", "date", "date_trunc", "datetrunc", "date_part", "datepart"),
    *("date_add", "date_sub", "datesub", "date_diff", "datediff", "time_bucket", "make_date", "epoch"),
    *("last_day", "last_day_of_month", "to_days", "to_weeks", "to_months", "to_years"),
    *("strftime", "strptime", "try_strptime", "date_format", "date_parse", "format_datetime"),
    *("from_iso8601_date", "to_iso8601", "substr", "left", "right", "concat", "concat_ws", "lpad", "rpad"),
    *("replace", "split_part", "lower", "upper", "length", "printf", "format", "abs", "mod", "round"),
    *("coalesce", "ifnull", "nullif", "if", "least", "greatest", "range", "generate_series", "sequence"),
}
"""Deterministic scalar functions, of either engine, that a tracked value may be computed with."""

FRAMED = {"sum", "count", "avg", "min", "max"}
"""Aggregates of both engines that read only their window's frame, as `lag` and `rank` do not."""

_KEYWORDS = {"coalesce", "ifnull", "try", "array", "row"}
"""These are written like calls, and are in neither engine's list of functions."""

_IMPLIED = {"count_star", "date_part", "array_extract", "list_value", "substr", "year", "month", "date_diff"}
"""DuckDB calls these for other syntax, or the proof's own queries do."""

_STATELESS = ("error", "random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid")
"""The volatile functions whose value does not depend on which other rows are read, as `nextval`'s does."""

_DUCKDB_FUNCTIONS = f"""
    select distinct lower(function_name), function_type, internal, macro_definition,
        stability = 'VOLATILE' and function_name not in {_STATELESS}
    from system.main.duckdb_functions()
    where function_type != 'pragma' and not (internal and function_type in ('table', 'table_macro'))
"""
_KINDS = {"scalar": Kind.SCALAR, "aggregate": Kind.AGGREGATE, "window": Kind.AGGREGATE}


class Functions:
    """Looks functions up by name, asking the engine at most once and only when it must."""

    def __init__(self, dialect: str, fetch: Fetch, words: set[str]) -> None:
        """`words` holds every name that the query may call, with or without syntax of its own."""
        self._dialect = dialect
        self._fetch = fetch
        self._words = words

    def kind(self, name: str) -> Kind:
        found = self._in_duckdb(name) if self._dialect == "duckdb" else self._in_trino(name)
        if found is None:
            raise NotLocal(f"it calls {name}(), which is not a built-in scalar or aggregate function")
        return found

    def refuse_macros(self) -> None:
        """Give up if the query may call a DuckDB macro, which can take the name of a built-in function."""
        if self._dialect != "duckdb":
            return
        for name in sorted(self._words | _IMPLIED):
            if self._is_user_defined(name):
                raise NotLocal(f"the database defines {name}(), which may read any table")

    def _is_user_defined(self, name: str) -> bool:
        return any(not internal for _, internal, _, _ in self._duckdb.get(name, ()))

    def _in_trino(self, name: str) -> Kind | None:
        # A Trino function cannot read a table, or replace a built-in one.
        if name in TRACKED | _KEYWORDS:
            return Kind.SCALAR
        return Kind.AGGREGATE if name in FRAMED | {"row_number"} else _widest(self._trino.get(name, []))

    def _in_duckdb(self, name: str, callers: tuple[str, ...] = ()) -> Kind | None:
        if name not in self._duckdb:
            return Kind.SCALAR if name in _KEYWORDS else None
        kinds: list[Kind | None] = []
        for type_, internal, definition, has_state in self._duckdb[name]:
            if not internal or has_state or name in callers:
                return None
            kinds += self._in_macro(definition, (*callers, name)) if type_ == "macro" else [_KINDS.get(type_)]
        return _widest(kinds)

    def _in_macro(self, definition: str, callers: tuple[str, ...]) -> list[Kind | None]:
        """List the kinds of what a built-in macro is made of."""
        try:
            tree, words = syntax.parse(definition, self._dialect)
        except NotLocal:
            return [None]
        kinds: list[Kind | None] = [None for word in words if self._is_user_defined(word)]
        for node in tree.walk():
            if isinstance(node, exp.Anonymous):
                kinds.append(self._in_duckdb(node.name.lower(), callers))
            elif type(node) in syntax.AGGREGATES:
                kinds.append(Kind.AGGREGATE)
            else:
                kinds.append(Kind.SCALAR if type(node) in {*syntax.ROW_WISE, exp.Column} else None)
        return kinds

    @cached_property
    def _duckdb(self) -> dict[str, list[tuple[str, bool, str, bool]]]:
        found = defaultdict(list)
        for name, type_, internal, definition, has_state in self._fetch(_DUCKDB_FUNCTIONS):
            found[name].append((type_, internal, definition, has_state))
        return dict(found)

    @cached_property
    def _trino(self) -> dict[str, list[Kind | None]]:
        found = defaultdict(list)
        for name, _, _, type_, *_ in self._fetch("show functions"):
            found[name.lower()].append(_KINDS.get(type_))
        return dict(found)


def _widest(kinds: list[Kind | None]) -> Kind | None:
    if not kinds or None in kinds:
        return None
    return Kind.AGGREGATE if Kind.AGGREGATE in kinds else Kind.SCALAR
