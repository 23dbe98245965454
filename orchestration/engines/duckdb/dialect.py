"""DuckDB's SQL."""

from collections.abc import Mapping

from orchestration.sql.dialect import Dialect


class DuckDialect(Dialect):
    name = "duckdb"
    list_tables = "show all tables"
    has_star_replace = True

    def significant(self, value: str, digits: int) -> str:
        return f"printf('%.{digits}g', try_cast({value} as double))"

    def as_text(self, value: str, type_: str) -> str:
        return f"cast({value} as varchar)"

    def row_number(self, row_hash: str) -> str:
        return "rowid"

    def scrambled(self, number: str) -> str:
        return f"hash({number})"

    def fail(self, message: str) -> str:
        return f"error({message})"

    def as_stored_types(self, columns: Mapping[str, str]) -> dict[str, str]:
        return dict(columns)
