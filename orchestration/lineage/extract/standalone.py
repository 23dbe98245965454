"""Traces a query from a schema alone. DuckDB names its outputs by binding it against empty tables."""

import re
from contextlib import suppress

import duckdb

from orchestration.engines.tracing import Tracing, Untraceable
from orchestration.lineage.edges import UNNAMED, Traced
from orchestration.lineage.extract import outputs, parser
from orchestration.lineage.extract.catalog import NameParts, SqlCatalog, SqlTable, folded
from orchestration.lineage.extract.flow import distinct_names
from orchestration.lineage.extract.parser import Syntax
from orchestration.sql import ident

_PART = re.compile(r'"((?:[^"]|"")*)"|([^.]+)')
_MAX_TABLES = 500
_HOME = ("memory", "main")
_empty_tables: dict[NameParts, list[tuple[str, str]]] = {}
"""The columns of the tables in the parser's database, which are kept from one query to the next for speed."""


def trace_standalone(sql: str, schema: dict[str, dict[str, str]]) -> Traced:
    tables = [SqlTable(name, _path(name), columns) for name, columns in schema.items()]
    catalog = SqlCatalog(tables, Tracing())
    with parser.in_use():
        try:
            tree = outputs.parse(sql)
        except Untraceable as reason:
            return Traced.opaque([], str(reason))
        try:
            relation = outputs.trace_tree(tree, catalog)
            return outputs.matched(relation, _bound_names(sql, catalog.read), exact=True)
        except Untraceable as reason:
            _read_all(tree, catalog)
            names = _bound_names(sql, catalog.read, alone=True) or _written_names(tree)
            return Traced.opaque(names, str(reason))


def _path(name: str) -> NameParts:
    return tuple(quoted.replace('""', '"') or plain for quoted, plain in _PART.findall(name)) or ("",)


def _read_all(tree: object, catalog: SqlCatalog) -> None:
    """Look up every table that the tree names, so that `catalog.read` has them."""
    if isinstance(tree, dict):
        if tree.get("type") == "BASE_TABLE":
            with suppress(Untraceable):
                catalog.table(tuple(tree["qualified_name"]["path"]))
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        _read_all(child, catalog)


def _written_names(tree: Syntax) -> list[str]:
    """Name the outputs as far as the text alone tells."""
    while "select_list" not in tree and tree.get("children"):
        tree = tree["children"][0]
    names = []
    for item in tree.get("select_list", ()):
        if item["class"] == "STAR":
            names.append(UNNAMED)
        else:
            names.append(item.get("alias") or item.get("column_names", [""])[-1] or parser.render(item))
    return distinct_names(names)


def _bound_names(sql: str, tables: dict[NameParts, SqlTable], *, alone: bool = False) -> list[str] | None:
    """Give DuckDB's names for the outputs, or None if it can't bind. `alone` first drops all other tables."""
    wanted = {folded(path, _HOME): list(table.columns.items()) for path, table in tables.items()}
    try:
        if alone or len(_empty_tables) > _MAX_TABLES:
            for path in _empty_tables.keys() - wanted.keys():
                del _empty_tables[path]
                parser.connection().execute(f"drop table if exists {ident(*path)}")
        for path, columns in wanted.items():
            if _empty_tables.get(path) != columns:
                _create(path, columns)
        return distinct_names(parser.connection().sql(sql).columns)
    except duckdb.Error:
        return None


def _create(path: NameParts, columns: list[tuple[str, str]]) -> None:
    connection = parser.connection()
    if path[:2] != _HOME:
        connection.execute(f"attach if not exists ':memory:' as {ident(path[0])}")
        connection.execute(f"create schema if not exists {ident(*path[:2])}")
    typed = ", ".join(f"{ident(name)} {parser.data_type(kind) or 'varchar'}" for name, kind in columns)
    connection.execute(f"create or replace table {ident(*path)} ({typed})")
    _empty_tables[path] = columns
