"""Finding the columns of a query without data: DuckDB binds it against empty tables."""

import re
from collections.abc import Iterable

import duckdb
import sqlglot
from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.errors import WeirError, did_you_mean
from orchestration.sql import ident, types
from orchestration.sql.binding import empty_query, first_line, schema_of
from orchestration.sql.trees import Expr, Schema, render

_UNKNOWN_COLUMN = re.compile(
    r'(?:Referenced column|have a column named|Binder Error: Column) "(.+?)"(?: not| in| referenced|\n|$)'
)


class UnknownColumn(WeirError):
    """A query names a column that is not there. A rule that raises this may be tried again after the post steps."""


def unknown_column(name: str, known: Iterable[str], place: Place, where: str = "") -> UnknownColumn:
    return UnknownColumn(
        f"Unknown column '{name}'{where}.", place=place.near(name), fix=did_you_mean(name, known)
    )


class Binder:
    def __init__(self) -> None:
        self._connection = duckdb.connect(config={"enable_external_access": False, "threads": 1})

    def close(self) -> None:
        self._connection.close()

    def declare(self, name: str, columns: Schema) -> None:
        self._connection.execute(f"create or replace view {ident(name)} as {empty_query(columns)}")

    def columns(self, query: Expr, place: Place, known: Iterable[str]) -> Schema:
        """The query's columns. `known` are the names that a misspelt one may have meant."""
        try:
            relation = self._connection.sql(render(query, pretty=False))
        except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
            if found := _UNKNOWN_COLUMN.search(str(error)):
                raise unknown_column(found[1], known, place) from None
            hint = re.search(r"Did you mean .*", str(error))
            fix = hint[0] if hint else "Correct the SQL, or `cast` the columns in an earlier step."
            raise place.error(f"This can't run: {first_line(error)}", fix) from None
        seen = set()
        for name in relation.columns:
            if name.lower() in seen:
                raise place.near(name).error(
                    f"This gives two columns named '{name}'.", "Rename or drop one of them."
                )
            seen.add(name.lower())
        return schema_of(relation)

    def is_null(self, constant: Expr) -> bool:
        return self._connection.execute(f"select {render(constant)}").fetchall() == [(None,)]

    def failure(self, constant: Expr) -> str | None:
        """Why a constant can't be worked out, as with a broken regular expression."""
        try:
            self.is_null(constant)
        except duckdb.Error as error:
            return first_line(error)
        return None

    def type_named(self, name: str, place: Place) -> str:
        """DuckDB's spelling of an OLC type, a DuckDB type, or one such as `array<string>`."""
        if known := types.NAMES.get(name.strip().lower()):
            return known
        for dialect in ("duckdb", "spark"):
            try:
                node = exp.Cast(this=exp.null(), to=exp.DataType.build(name, dialect=dialect))
                return str(self._connection.sql(f"select {render(node)}").types[0])
            except (duckdb.Error, sqlglot.errors.SqlglotError, ValueError, TypeError):
                continue
        raise place.near(name).error(f"Unknown type '{name}'.", did_you_mean(name, types.NAMES))
