"""A model's inputs as a unit test gives them, and its SQL with given rows in their place."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from orchestration.drills.suggest.tables import Tables
from orchestration.engines.database import Database
from orchestration.project.properties import Reference
from orchestration.sql import ident, literal
from orchestration.sql.statements import tokenize, word_of

Row = dict[str, Any]
Fixture = dict[str, list[Row]]
"""Rows by input. A column that a row lacks is NULL, as in dbt."""

_FEWEST_COLUMNS = 3


@dataclass
class Input:
    """Columns are named in lower case, which is how dbt matches them."""

    name: str
    """What stands for it in the model's SQL."""
    reference: Reference
    relation: str
    """Where its real rows are: SQL to put after FROM."""
    types: dict[str, str]
    spelling: dict[str, str]
    used: list[str]
    """The columns that get values."""
    hidden: set[str]
    keys: list[list[str]]
    required: set[str]
    """The columns that are tested to be never NULL."""
    closed: set[str]
    """The columns that are tested to have no new value."""
    size: int
    needs_sql: bool
    """dbt cannot look up its columns, so a unit test gives its rows as a query."""

    def select(self, rows: list[Row], database: Database) -> str:
        """Write a query that has these rows, and all the input's columns."""
        filled = [column for column in self.used if any(row.get(column) is not None for row in rows)]
        cells = ", ".join(
            f"cast({f'c{filled.index(column)}' if column in filled else 'null'} as {database.type(kind)})"
            f" as {ident(self.spelling[column])}"
            for column, kind in self.types.items()
        )
        if not rows:
            return f"select {cells} limit 0"
        values = ", ".join(f"({', '.join([*(text_of(row.get(c)) for c in filled), '0'])})" for row in rows)
        names = ", ".join(f"c{number}" for number in range(len(filled) + 1))
        return f"select {cells} from (values {values}) as weir_rows ({names})"


def text_of(value: Any) -> str:
    return "null" if value is None else literal(value)


def on_rows(sql: str, inputs: list[Input], fixture: Fixture, database: Database, cells: str = "*") -> str:
    """Write a query for some cells of a model's output, given these rows."""
    given = ", ".join(
        f"{each.name} as ({each.select(fixture.get(each.name, []), database)})" for each in inputs
    )
    sql = reading_given(sql, {each.name: each.reference for each in inputs})
    return f"{given and 'with '}{given} select {cells} from (\n{sql}\n) as weir_model"


def find_inputs(tables: Tables, references: list[Reference], sqls: list[str]) -> list[Input]:
    """Describe a model's inputs. `sqls` has its SQL and then its mutants', whose words tell which columns matter."""
    database, dialect = tables.baseline.database, tables.baseline.database.dialect.name
    words = {token.text.lower() for sql in sqls for token in tokenize(sql, dialect) or []}
    inputs = []
    for number, reference in enumerate(references):
        node = None if reference.is_ephemeral else tables.node_at(reference.table_key)
        relation = (
            _ephemeral_rows(sqls[0], reference.sql, dialect) if reference.is_ephemeral else reference.sql
        )
        relation = tables.relation(node.name) if node else relation
        columns, table = database.columns(relation), node.name if node else ""
        spelling = {name.lower(): name for name, _ in columns}
        keys = [key for key in tables.declared_keys(table) if set(key) <= spelling.keys()] if node else []
        identity = tables.identity(table) if node else None
        keys += [[identity]] if identity and [identity] not in keys else []
        nameable = [column for column, name in spelling.items() if tables.can_name(table, name)]
        used = [column for column in nameable if column in words or any(column in key for key in keys)]
        stored = tables.baseline.ledger.tables.get(table)
        inputs.append(
            Input(
                f"weir_given_{number}",
                reference,
                relation,
                {name.lower(): kind for name, kind in columns},
                spelling,
                used if len(used) >= _FEWEST_COLUMNS or len(nameable) > 20 else nameable,
                tables.hidden(table) if node else _hidden_in_ephemeral(tables, sqls[0], spelling),
                keys,
                tables.tested(table, "not_null") | set(filter(None, [identity])),
                tables.tested(table, "accepted_values"),
                stored.rows if stored else 0,
                node is None or not node.has_table,
            )
        )
    return inputs


def _hidden_in_ephemeral(tables: Tables, sql: str, columns: Iterable[str]) -> set[str]:
    """Lineage has no columns for an ephemeral model, so all are hidden if it may read a hidden one."""
    read = [
        node.name
        for node in tables.project.nodes.values()
        if node.identifier.lower() in sql.lower() or not node.has_table
    ]
    return set(columns) if any(map(tables.hidden, read)) else set()


def _ephemeral_rows(sql: str, name: str, dialect: str) -> str:
    """Cut a query off after the CTE that dbt made of an ephemeral model, and select from that."""
    depth, is_inside = 0, False
    for token in tokenize(sql, dialect) or []:
        word = word_of(token)
        depth += (word == "(") - (word == ")")
        is_inside |= not depth and token.text == name
        if is_inside and not depth and word == ")":
            return f"({sql[: token.end + 1]} select * from {name})"
    return name


def reading_given(sql: str, references: Mapping[str, Reference]) -> str:
    """Have a query read these names. As in dbt, they replace only what a `ref()` or a `source()` gave."""
    for name, reference in references.items():
        is_no_definition = r"(?!\s+as\s*\()" if reference.is_ephemeral else ""
        sql = re.sub(rf"(?<![\w.]){re.escape(reference.sql)}(?!\w){is_no_definition}", name, sql)
    return sql
