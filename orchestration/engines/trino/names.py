"""Where a project's tables really are in a Trino catalog, and SQL rewritten to name them there."""

import re
from collections.abc import Callable
from typing import NamedTuple

from orchestration.sql import ident

_PART = r'(?:"(?:[^"]|"")*"|[^\W\d]\w*)'
_PIECE = re.compile(rf"'[^']*'|--[^\n]*|/\*.*?\*/|\d\w*|(?P<name>{_PART}(?:\s*\.\s*{_PART})*)", re.DOTALL)
_BEFORE_TABLE = re.compile(r"\b(?:from|join|into|table|update|using|describe)[\s(]*$", re.IGNORECASE)


class Key(NamedTuple):
    """A table's name in the dbt project, in lower case as Trino has it."""

    catalog: str
    schema: str
    name: str

    @classmethod
    def of(cls, catalog: str, schema: str, name: str) -> "Key":
        return cls(catalog.lower(), schema.lower(), name.lower())


class Layout:
    """The names of weir's schemas. All start with the target's schema, so targets can share a catalog."""

    def __init__(self, catalog: str, schema: str) -> None:
        self.catalog, self.schema = catalog.lower(), schema.lower()
        self.control = f"{self.schema}__weir"
        self._ours = re.compile(rf"{re.escape(self.schema)}__((?:t|x\d+|g\d+)_[0-9a-f]{{8}})(?:__.+)?")

    def key(self, schema: str, name: str, catalog: str = "") -> Key:
        return Key.of(catalog or self.catalog, schema, name)

    def home(self, owner: str, key: Key) -> str:
        """The schema in which a candidate or a generation holds a table."""
        parts = [self.schema, owner]
        if key[:2] != (self.catalog, self.schema):
            parts += [key.schema] if key.catalog == self.catalog else [key.catalog, key.schema]
        return "__".join(parts)

    def unowned(self, message: str) -> str:
        """A message with the project's name for each of weir's schemas."""
        ours = rf"\b{re.escape(self.schema)}__(?:t|x\d+|g\d+)_[0-9a-f]{{8}}(__)?"
        return re.sub(ours, lambda found: "" if found[1] else self.schema, message)

    def owner(self, schema: str) -> str | None:
        """`g7_…` for a generation's views, `t_…` for a run's tables, `x…` for a throwaway candidate's."""
        found = self._ours.fullmatch(schema)
        return found[1] if found else None


def renamed(sql: str, catalog: str, rename: Callable[[Key], Key | None]) -> str:
    """The SQL, with each `schema.table` and `catalog.schema.table` as `rename` has it. Strings stay."""
    alone = {_unquoted(piece["name"]).lower() for piece in _PIECE.finditer(sql) if piece["name"]}

    def replace(piece: re.Match[str]) -> str:
        written = re.findall(_PART, piece["name"] or "")
        parts = list(map(_unquoted, written))
        # `sales.region` is a column if `sales` also stands alone, as an alias does.
        may_be_column = len(parts) > 1 and parts[0].lower() in alone
        is_column = may_be_column and not _BEFORE_TABLE.search(
            sql, max(piece.start() - 200, 0), piece.start()
        )
        for size, prefix in ((3, []),) if is_column else ((3, []), (2, [catalog])):
            if len(parts) >= size and (new := rename(Key.of(*prefix, *parts[:size]))):
                return ".".join([ident(*new), *written[size:]])
        return piece[0]

    return _PIECE.sub(replace, sql)


def _unquoted(part: str) -> str:
    return part[1:-1].replace('""', '"') if part[0] == '"' else part
