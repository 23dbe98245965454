"""Pieces of translated SQL, each with the type that DuckDB gives the same expression."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import duckdb

from orchestration.engines.translate.target import Target, current
from orchestration.engines.translation import Unsupported
from orchestration.sql import types
from orchestration.sql.binding import empty_query, first_line
from orchestration.sql.type_names import FLOATS, decimal_digits

NULL = '"NULL"'
_SLOT = re.compile(r"@(\d+)")
_NOT_FINITE = {"inf": "infinity()", "-inf": "(-infinity())", "nan": "nan()", "-nan": "nan()"}


@dataclass(frozen=True)
class SqlValue:
    """An expression in the translated SQL, with DuckDB's type for it."""

    sql: str
    """It needs no parentheses as an operand, and has the type `stored_as(type)`."""
    type: str
    constant: str | None = None
    """For a constant, its DuckDB SQL."""
    unit: str | None = None
    """An INTERVAL is a count of months, days or microseconds."""

    @property
    def kind(self) -> types.Kind:
        return types.kind(self.type)

    @property
    def item_type(self) -> str:
        """The type of a list's items."""
        return self.type.rpartition("[")[0]


def fill(template: str, *operands: SqlValue | str) -> str:
    """The template with an operand in place of each `@0`, `@1` and so on.

    A long operand that is used twice is bound to a name, or nested templates would grow exponentially.
    """
    texts = [operand.sql if isinstance(operand, SqlValue) else operand for operand in operands]
    uses = Counter(map(int, _SLOT.findall(template)))
    if all(count == 1 or len(texts[index]) <= current().longest_repeated for index, count in uses.items()):
        return substituted(template, texts)
    if len(texts) == 1:
        return f"transform(array[{texts[0]}], _v -> {_SLOT.sub('_v', template)})[1]"
    body = _SLOT.sub(lambda slot: f"_v[{int(slot[1]) + 1}]", template)
    return f"transform(array[row({', '.join(texts)})], _v -> {body})[1]"


def substituted(template: str, texts: list[str]) -> str:
    """The template with each operand written out wherever it is used."""
    return _SLOT.sub(lambda slot: texts[int(slot[1])], template)


def filled(type_: str, template: str, *operands: SqlValue | str) -> SqlValue:
    """Fill a template, as a value of this type."""
    return SqlValue(fill(template, *operands), type_)


def stored_as(type_: str) -> str:
    """The target's type for one of DuckDB's."""
    return current().stored_type(type_)


def null(type_: str) -> SqlValue:
    return SqlValue(f"cast(null as {stored_as(type_)})", type_, "NULL" if type_ == NULL else f"NULL::{type_}")


def scale_of(type_: str) -> int:
    return digits[1] if (digits := decimal_digits(type_)) else 0


@cache
def _duckdb() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"enable_external_access": False, "threads": 1})
    return connection.execute("set global TimeZone = 'UTC'")


@cache
def ask_duckdb(query: str) -> tuple:
    """DuckDB's one row for a query of constants."""
    try:
        with _duckdb().cursor() as cursor:
            return cursor.execute(query).fetchall()[0]
    except duckdb.Error as error:
        raise Unsupported(f"this SQL ({first_line(error)})", "Correct it, or `cast` its values.") from None


def type_of(expression: str, *operands: SqlValue) -> str:
    """DuckDB's type for an expression in which `@0`, `@1` and so on stand for the operands."""
    text = _SLOT.sub(lambda slot: operands[int(slot[1])].constant or f"a{slot[1]}", expression)
    columns = {f"a{index}": operand.type for index, operand in enumerate(operands)} or {"a": "INTEGER"}
    return str(ask_duckdb(f"describe select {text} from ({empty_query(columns)})")[1])


def constant(expression: str) -> SqlValue:
    """What DuckDB makes of an expression that reads nothing."""
    return _constant(expression, current())


@cache
def _constant(expression: str, _: Target) -> SqlValue:
    text, type_ = ask_duckdb(f"select cast({expression} as varchar), typeof({expression})")
    return SqlValue(null(type_).sql if text is None else _literal(text, type_), type_, expression)


def text_of(value: SqlValue, what: str) -> str:
    """The text of an argument that must be a constant."""
    found = ask_duckdb(f"select cast({value.constant} as varchar)")[0] if value.constant else None
    if found is None:
        raise Unsupported(f"{what} that is not a constant", "Write it in the spec.")
    return str(found)


def _literal(text: str, type_: str) -> str:
    stored = stored_as(type_)
    if stored == "varchar":
        return current().string(text)
    if type_ in FLOATS:
        number = _NOT_FINITE.get(text) or (text if "e" in text else f"{text}e0")
        return f"cast({number} as real)" if type_ == "FLOAT" else f"({number})" if text[0] == "-" else number
    if stored in ("boolean", "integer") and text[0] != "-":
        return text
    is_time = types.kind(type_) in ("date", "timestamp")
    if is_time and re.fullmatch(r"\d{4}-[-\d :.+]+", text) and type_ == types.ZONED:
        return f"with_timezone(cast('{text.removesuffix('+00')}' as timestamp(6)), 'UTC')"
    if types.is_numeric(type_) or (re.fullmatch(r"\d{4}-[-\d :.]+", text) if is_time else type_ == "TIME"):
        return f"cast('{text}' as {stored})"
    raise Unsupported(f"the {type_} constant {text}")
