"""The functions of one row that are translated, by the names under which sqlglot writes them for DuckDB."""

import re
from collections.abc import Callable
from functools import partial

from orchestration.engines.translate import from_text, json, matching, operators, rounding, times
from orchestration.engines.translate.casts import alike, as_text, cast, required
from orchestration.engines.translate.target import current, own
from orchestration.engines.translate.values import NULL, SqlValue, fill, filled, text_of
from orchestration.engines.translation import Unsupported
from orchestration.sql import types

TEXT = types.TEXT
SPACES = r"U&' \00A0\1680\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200A\202F\205F\3000'"
"""What DuckDB trims. Trino would also trim tabs and line ends."""
_FROM = "if(@1 < 0, length(@0) + @1 + 1, @1)"
_BETWEEN = "substr(@0, greatest({0}, 1), greatest({1}, 1) - greatest({0}, 1))"
_SERIES_LIMIT = 10_000

_TEMPLATES: dict[str, tuple[str, str]] = {
    "lower(text)": (TEXT, "lower(@0)"),
    "upper(text)": (TEXT, "replace(upper(@0), 'ß', 'ẞ')"),
    **{f"{name}(text)": (TEXT, f"{name}(@0, {SPACES})") for name in ("trim", "ltrim", "rtrim")},
    **{f"{name}(text, text)": (TEXT, f"{name}(@0, @1)") for name in ("trim", "ltrim", "rtrim")},
    "length(text)": ("BIGINT", "length(@0)"),
    "length(list)": ("BIGINT", "cardinality(@0)"),
    "substring(text, integer)": (TEXT, f"substr(@0, greatest({_FROM}, 1))"),
    "substring(text, integer, integer)": (
        TEXT,
        _BETWEEN.format(f"{_FROM} + least(@2, 0)", f"{_FROM} + greatest(@2, 0)"),
    ),
    "left(text, integer)": (TEXT, "substr(@0, 1, if(@1 < 0, length(@0) + @1, @1))"),
    "right(text, integer)": (TEXT, "substr(@0, if(@1 < 0, 1 - @1, greatest(length(@0) - @1, 0) + 1))"),
    "lpad(text, integer, text)": (TEXT, "lpad(@0, greatest(@1, 0), @2)"),
    "rpad(text, integer, text)": (TEXT, "rpad(@0, greatest(@1, 0), @2)"),
    "replace(text, text, text)": (TEXT, "if(@1 = '' and @2 is not null, @0, replace(@0, @1, @2))"),
    "strpos(text, text)": ("BIGINT", "strpos(@0, @1)"),
    "contains(text, text)": ("BOOLEAN", "(strpos(@0, @1) > 0)"),
    "starts_with(text, text)": ("BOOLEAN", "starts_with(@0, @1)"),
    "ends_with(text, text)": ("BOOLEAN", "starts_with(reverse(@0), reverse(@1))"),
    "md5(text)": (TEXT, "lower(to_hex(md5(to_utf8(@0))))"),
    "sha256(text)": (TEXT, "lower(to_hex(sha256(to_utf8(@0))))"),
    "error(text)": (NULL, "fail(@0)"),
    "list_count(list)": ("BIGINT", "cardinality(filter(@0, _item -> _item is not null))"),
    "generate_series(integer, integer)": (
        "BIGINT[]",
        f"if(@1 < @0, array[], flatten(transform(sequence(@0, @1, {_SERIES_LIMIT}), "
        f"_from -> sequence(_from, least(_from + {_SERIES_LIMIT - 1}, @1)))))",
    ),
    "last_day(time)": ("DATE", "last_day_of_month(@0)"),
    "isfinite(number)": ("BOOLEAN", "is_finite(@0)"),
    "isinf(number)": ("BOOLEAN", "is_infinite(@0)"),
    "isnan(number)": ("BOOLEAN", "is_nan(@0)"),
    **{
        f"{name}(number)": ("DOUBLE", f"{name}(@0)")
        for name in ("sqrt", "exp", "ln", "log2", "sin", "cos", "tan", "asin", "acos", "atan")
    },
    "log(number)": ("DOUBLE", "log10(@0)"),
    "log(number, number)": ("DOUBLE", "(log10(@1) / log10(@0))"),
    "power(number, number)": ("DOUBLE", "if(@0 = 1 and @1 is not null, 1e0, power(@0, @1))"),
    "atan2(number, number)": ("DOUBLE", "atan2(@0, @1)"),
    "radians(number)": ("DOUBLE", "(@0 * (pi() / 180))"),
    "degrees(number)": ("DOUBLE", "(@0 * (180 / pi()))"),
    "pi()": ("DOUBLE", "pi()"),
    "now()": (types.ZONED, "cast(current_timestamp as timestamp(6) with time zone)"),
}
"""By signature: the result's type, and the usual template."""
_TAKES: dict[str, tuple[tuple[str, ...], str | None]] = {
    "text": (("text", "json"), TEXT),
    "integer": (("integer",), "BIGINT"),
    "number": (("integer", "number"), "DOUBLE"),
    "time": (("date", "timestamp"), "TIMESTAMP"),
    "list": (("list",), None),
}
"""The kinds that each word of a signature takes, and the type that they are given as."""


def call(name: str, arguments: list[SqlValue]) -> SqlValue:
    if name in _BUILDERS:
        builder, counts = _BUILDERS[name]
        if counts is None or len(arguments) in counts:
            return builder(*arguments)
    for signature, (type_, template) in _TEMPLATES.items():
        called, *words = re.findall(r"\w+", signature)
        if called == name and len(words) == len(arguments):
            pairs = [(value, *_TAKES[word]) for value, word in zip(arguments, words, strict=True)]
            if all(value.kind in kinds or (wanted and value.type == NULL) for value, kinds, wanted in pairs):
                given = (cast(value, wanted or value.type) for value, _, wanted in pairs)
                return filled(type_, own(signature, template), *given)
    given_types = ", ".join(value.type for value in arguments) if name in names() else ""
    raise Unsupported(f"the function {name}({given_types})", word=name)


def names() -> list[str]:
    return sorted({*_BUILDERS, *(signature.partition("(")[0] for signature in _TEMPLATES)})


def _listed(values: list[SqlValue]) -> str:
    return ", ".join(value.sql for value in values)


def _coalesce(*values: SqlValue) -> SqlValue:
    mixed = alike(values)
    return SqlValue(f"coalesce({_listed(mixed)})", mixed[0].type) if len(mixed) > 1 else mixed[0]


def _nullif(value: SqlValue, other: SqlValue) -> SqlValue:
    if value.type == other.type and value.kind in ("text", "integer"):
        return filled(value.type, "nullif(@0, @1)", value, other)
    first, second = SqlValue("_v[1]", value.type), SqlValue("_v[2]", other.type)
    equal = operators.compare("=", first, other if other.constant else second)
    pair = f"array[row({value.sql}, {other.sql})]"
    return SqlValue(f"transform({pair}, _v -> if({equal.sql}, null, _v[1]))[1]", value.type)


def _extreme(position: int, *values: SqlValue) -> SqlValue:
    """Translate `least` or `greatest`, which in DuckDB skip NULL."""
    mixed = alike(values)
    if any(current().compared(value) != value for value in mixed):
        name = "least" if position == 1 else "greatest"
        raise Unsupported(f"the function {name}({mixed[0].type})", "Compare their parts.", name)
    usual = f"element_at(array_sort(filter(array[@0], _item -> _item is not null)), {position})"
    return filled(mixed[0].type, own("least" if position == 1 else "greatest", usual), _listed(mixed))


def _concat_ws(separator: SqlValue, *parts: SqlValue) -> SqlValue:
    return SqlValue(f"concat_ws({as_text(separator).sql}, {_listed([*map(as_text, parts)])})", TEXT)


def _array_to_string(items: SqlValue, separator: SqlValue) -> SqlValue:
    if separator.type == NULL:
        raise Unsupported("`array_to_string` with a NULL separator", "Give it a text.", "array_to_string")
    joined = "if(cardinality(@0) = 0 or any_match(@0, _item -> _item is not null), array_join(@0, @1))"
    return filled(TEXT, joined, cast(items, "VARCHAR[]"), as_text(separator))


def _array_contains(items: SqlValue, value: SqlValue) -> SqlValue:
    item, value = alike([SqlValue("_item", items.item_type), value])
    found = fill(
        f"if(@1 is not null, any_match(@0, _item -> {item.sql} is not distinct from @1))", items, value
    )
    return SqlValue(found, "BOOLEAN")


def _split(text: SqlValue, delimiter: SqlValue) -> SqlValue:
    if not text_of(delimiter, "a delimiter"):
        raise Unsupported("splitting at empty text", "Give a delimiter.")
    return filled("VARCHAR[]", "split(@0, @1)", as_text(text), delimiter)


def _split_part(text: SqlValue, delimiter: SqlValue, position: SqlValue) -> SqlValue:
    template = "if(@0 is not null and @1 is not null, coalesce(element_at(@0, nullif(@1, 0)), ''))"
    return filled(TEXT, template, _split(text, delimiter), cast(position, "BIGINT"))


def _try_strptime(text: SqlValue, format_: SqlValue) -> SqlValue:
    return from_text.read_formatted(as_text(text), text_of(format_, "a time format"))


def _strptime(text: SqlValue, format_: SqlValue) -> SqlValue:
    return required(_try_strptime(text, format_), text, "A value is not a time in the format of strptime().")


_BUILDERS: dict[str, tuple[Callable[..., SqlValue], tuple[int, ...] | None]] = {
    "coalesce": (_coalesce, None),
    "nullif": (_nullif, (2,)),
    "least": (partial(_extreme, 1), None),
    "greatest": (partial(_extreme, -1), None),
    "concat": (partial(_concat_ws, SqlValue("''", TEXT)), None),
    "concat_ws": (_concat_ws, None),
    "array_to_string": (_array_to_string, (2,)),
    "array_contains": (_array_contains, (2,)),
    "str_split": (_split, (2,)),
    "split_part": (_split_part, (3,)),
    "regexp_matches": (partial(matching.matches, "%s"), (2,)),
    "regexp_full_match": (partial(matching.matches, r"\A(?:%s)\z"), (2,)),
    "regexp_extract": (matching.extracted, (2, 3)),
    "regexp_replace": (matching.replaced, (3, 4)),
    **{name: (partial(rounding.of_own_type, name, f"{name}(@0)"), (1,)) for name in ("abs", "floor", "ceil")},
    "trunc": (partial(rounding.of_own_type, "trunc", "truncate(@0)"), (1,)),
    "sign": (partial(rounding.of_own_type, "sign", "if(@0 <> @0, 0, sign(@0))"), (1,)),
    "round": (rounding.rounded, (1, 2)),
    "date_diff": (times.difference, (3,)),
    "date_trunc": (times.truncated, (2,)),
    "date_part": (lambda name, time: times.part(text_of(name, "a part of a time"), time), (2,)),
    **{name: (partial(times.part, name), (1,)) for name in times.PARTS if name not in ("dow", "doy")},
    "strftime": (times.formatted, (2,)),
    "strptime": (_strptime, (2,)),
    "try_strptime": (_try_strptime, (2,)),
    "json_type": (lambda text: json.type_name(cast(text, "JSON")), (1,)),
}
"""By name: what builds the call, and how many arguments it takes."""
