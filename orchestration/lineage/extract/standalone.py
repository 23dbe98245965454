"""Tracing a query from a schema alone. Empty tables are made, to ask DuckDB the outputs' names."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import duckdb

from orchestration.lineage.edges import UNNAMED, Traced
from orchestration.lineage.extract import engine, outputs
from orchestration.lineage.extract.catalog import Catalog, Path, Table
from orchestration.lineage.extract.flow import Node, Opaque, distinct_names
from orchestration.sql import ident

_PART = re.compile(r'"((?:[^"]|"")*)"|([^.]+)')
_MAX_TABLES = 500


def trace_standalone(sql: str, schema: dict[str, dict[str, str]]) -> Traced:
    catalog = _Recording(Table(name, _path(name), columns) for name, columns in schema.items())
    with engine.session():
        try:
            tree = outputs.parse(sql)
        except Opaque as reason:
            return Traced.opaque([], str(reason))
        try:
            relation = outputs.trace_tree(tree, catalog)
            return outputs.matched(relation, _binder().outputs(sql, catalog.read), exact=True)
        except Opaque as reason:
            _read_all(tree, catalog)
            names = _binder().outputs(sql, catalog.read, alone=True) or _written_names(tree)
            return Traced.opaque(names, str(reason))


def _path(name: str) -> Path:
    return tuple(quoted.replace('""', '"') or plain for quoted, plain in _PART.findall(name)) or ("",)


class _Recording(Catalog):
    """A catalog that remembers which tables were read, and by which names."""

    def __init__(self, tables: Iterable[Table]) -> None:
        super().__init__(tables)
        self.read: dict[Path, Table] = {}

    def table(self, path: Path) -> Table:
        self.read[path] = super().table(path)
        return self.read[path]


def _read_all(tree: object, catalog: Catalog) -> None:
    if isinstance(tree, dict):
        if tree.get("type") == "BASE_TABLE":
            with suppress(Opaque):
                catalog.table(tuple(tree["qualified_name"]["path"]))
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        _read_all(child, catalog)


def _written_names(tree: Node) -> list[str]:
    """The outputs' names as far as the text alone tells."""
    while "select_list" not in tree and tree.get("children"):
        tree = tree["children"][0]
    names = []
    for item in tree.get("select_list", ()):
        if item["class"] == "STAR":
            names.append(UNNAMED)
        else:
            names.append(item.get("alias") or item.get("column_names", [""])[-1] or engine.render(item))
    return distinct_names(names)


class _Binder:
    """Empty tables, kept from one query to the next."""

    def __init__(self) -> None:
        self._connection = engine.connection()
        self._tables: dict[Path, list[tuple[str, str]]] = {}

    def outputs(self, sql: str, tables: dict[Path, Table], *, alone: bool = False) -> list[str] | None:
        """What DuckDB calls the outputs, or None if it can't bind the query. `alone`: with no other table."""
        wanted = {_full(path): list(table.columns.items()) for path, table in tables.items()}
        try:
            if alone or len(self._tables) > _MAX_TABLES:
                for path in self._tables.keys() - wanted.keys():
                    del self._tables[path]
                    self._connection.execute(f"drop table if exists {ident(*path)}")
            for path, columns in wanted.items():
                if self._tables.get(path) != columns:
                    self._create(path, columns)
            return distinct_names(self._connection.sql(sql).columns)
        except duckdb.Error:
            return None

    def _create(self, path: Path, columns: list[tuple[str, str]]) -> None:
        if path[:2] != ("memory", "main"):
            self._connection.execute(f"attach if not exists ':memory:' as {ident(path[0])}")
            self._connection.execute(f"create schema if not exists {ident(*path[:2])}")
        typed = ", ".join(f"{ident(name)} {engine.data_type(kind) or 'varchar'}" for name, kind in columns)
        self._connection.execute(f"create or replace table {ident(*path)} ({typed})")
        self._tables[path] = columns


def _full(path: Path) -> Path:
    return ("memory", "main")[: max(0, 3 - len(path))] + tuple(part.lower() for part in path)


_binder = cache(_Binder)
