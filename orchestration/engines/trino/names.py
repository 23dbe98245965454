"""Where a project's tables really are in a Trino catalog, and SQL rewritten to name them there."""

import re
from collections.abc import Callable
from typing import NamedTuple

from orchestration.sql import ident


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
        self._ours = re.compile(rf"{re.escape(self.schema)}__((?:t|[xgpv]\d+)_[0-9a-f]{{8}})(?:__.+)?")

    def key(self, schema: str, name: str, catalog: str = "") -> Key:
        return Key.of(catalog or self.catalog, schema, name)

    def home(self, owner: str, key: Key) -> str:
        """The schema in which a candidate or a generation holds a table."""
        parts = [self.schema, owner]
        if key[:2] != (self.catalog, self.schema):
            parts += [key.schema] if key.catalog == self.catalog else [key.catalog, key.schema]
        return "__".join(parts)

    def unowned(self, message: str) -> str:
        """Replace each of weir's schemas in a message by the project's name for it."""
        ours = rf"\b{re.escape(self.schema)}__(?:t|[xgpv]\d+)_[0-9a-f]{{8}}(__)?"
        return re.sub(ours, lambda found: "" if found[1] else self.schema, message)

    def owner(self, schema: str) -> str | None:
        """Tell whose a schema is: a generation's (`g7_…`), a run's (`t_…`) or a throwaway candidate's (`x…`).

        A preview has its tables in `p…` and its views in `v…`.
        """
        found = self._ours.fullmatch(schema)
        return found[1] if found else None


def renamed(sql: str, catalog: str, rename: Callable[[Key], Key | None]) -> str:
    """Rewrite each `schema.table` and `catalog.schema.table` as `rename` has it, and keep all other text."""
    if "." not in sql:
        return sql
    # sqlglot is slow to import, and an idle run seldom needs it.
    from orchestration.engines.trino.table_references import references

    pieces, done = [], 0
    for key, start, end in references(sql, catalog):
        if start >= done and (new := rename(key)):
            pieces += [sql[done:start], ident(*new)]
            done = end
    return "".join([*pieces, sql[done:]])
