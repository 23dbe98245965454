"""Tells built-in scalar functions from aggregates, and both from macros, which may read any table."""

from collections import defaultdict
from enum import Enum
from functools import cached_property

from sqlglot import exp

from orchestration.sql.dialect import Dialect, Fetch, Function
from orchestration.sql.locality import syntax
from orchestration.sql.locality.inputs import NotLocal


class CallKind(Enum):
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

_COMMON = dict.fromkeys(TRACKED | _KEYWORDS, CallKind.SCALAR) | dict.fromkeys(
    {*FRAMED, "row_number"}, CallKind.AGGREGATE
)
"""These need no look-up where no macro can replace them."""

_KINDS = {"scalar": CallKind.SCALAR, "aggregate": CallKind.AGGREGATE, "window": CallKind.AGGREGATE}


class Functions:
    """Looks functions up by name, asking the engine at most once and only when it must."""

    def __init__(self, dialect: Dialect, fetch: Fetch, words: set[str]) -> None:
        """`words` holds every name that the query may call, with or without syntax of its own."""
        self._dialect = dialect
        self._fetch = fetch
        self._words = words

    def kind(self, name: str) -> CallKind:
        if not self._dialect.has_macros and name in _COMMON:
            return _COMMON[name]
        if (found := self._look_up(name)) is None:
            raise NotLocal(f"it calls {name}(), which is not a built-in scalar or aggregate function")
        return found

    def refuse_macros(self) -> None:
        """Give up if the query may call a macro, which can take the name of a built-in function."""
        if not self._dialect.has_macros:
            return
        for name in sorted(self._words | _IMPLIED):
            if self._is_user_defined(name):
                raise NotLocal(f"the database defines {name}(), which may read any table")

    def _is_user_defined(self, name: str) -> bool:
        return any(not function.is_built_in for function in self._known.get(name, ()))

    def _look_up(self, name: str, callers: tuple[str, ...] = ()) -> CallKind | None:
        if name not in self._known:
            return CallKind.SCALAR if name in _KEYWORDS else None
        kinds: list[CallKind | None] = []
        for _, type_, is_built_in, definition, has_state in self._known[name]:
            if not is_built_in or has_state or name in callers:
                return None
            kinds += self._in_macro(definition, (*callers, name)) if type_ == "macro" else [_KINDS.get(type_)]
        return _widest(kinds)

    def _in_macro(self, definition: str, callers: tuple[str, ...]) -> list[CallKind | None]:
        """List the kinds of what a built-in macro is made of."""
        try:
            tree, words = syntax.parse(definition, self._dialect)
        except NotLocal:
            return [None]
        kinds: list[CallKind | None] = [None for word in words if self._is_user_defined(word)]
        for node in tree.walk():
            if isinstance(node, exp.Anonymous):
                kinds.append(self._look_up(node.name.lower(), callers))
            elif type(node) in syntax.AGGREGATES:
                kinds.append(CallKind.AGGREGATE)
            else:
                kinds.append(CallKind.SCALAR if type(node) in {*syntax.ROW_WISE, exp.Column} else None)
        return kinds

    @cached_property
    def _known(self) -> dict[str, list[Function]]:
        found = defaultdict(list)
        for function in self._dialect.functions(self._fetch):
            found[function.name].append(function)
        return dict(found)


def _widest(kinds: list[CallKind | None]) -> CallKind | None:
    if not kinds or None in kinds:
        return None
    return CallKind.AGGREGATE if CallKind.AGGREGATE in kinds else CallKind.SCALAR
