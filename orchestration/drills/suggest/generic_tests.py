"""Writes generic dbt tests as proposals, each with a query for its failing rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from orchestration.core.project import Node
from orchestration.drills.suggest.proposal import Proposal
from orchestration.drills.suggest.tables import Tables
from orchestration.sql import ident, literal
from orchestration.sql.trees import identifier

_RANGE, _COMBINATION = "dbt_utils.accepted_range", "dbt_utils.unique_combination_of_columns"
_DBTS_OWN = ("unique", "not_null", "relationships", "accepted_values")
TESTED = "weir_tested"
"""What a proposal's query calls its table."""


def sql_name(column: str) -> str:
    """Write a column's name for a test that puts it into SQL as it is."""
    return ident(column) if identifier(column.lower()).quoted else column


class GenericTests:
    """Each method yields one test on the table, or nothing if the project cannot take it."""

    def __init__(self, tables: Tables, node: Node) -> None:
        self._tables, self._properties, self._node = tables, tables.properties, node
        self._description = tables.properties.description(node.unique_id)

    def unique(self, columns: list[str], why: str) -> Iterator[Proposal]:
        listed = ", ".join(map(ident, columns))
        present = f"where {listed} is not null" if len(columns) == 1 else ""
        sql = f"select {listed} from {TESTED} {present} group by {listed} having count(*) > 1"
        if not all(self._tables.can_name(self._node.name, column) for column in columns):
            return
        if len(columns) == 1:
            yield from self.make("unique", columns[0], {}, sql, why)
        elif self._properties.has_test(_COMBINATION):
            arguments = {"combination_of_columns": list(map(sql_name, columns))}
            yield from self.make(_COMBINATION, None, arguments, sql, why)
        elif self._may_use("key_unique"):
            yield from self.make("key_unique", None, {"columns": columns}, sql, why)
        else:
            key = " || '|' || ".join(f"coalesce(cast({sql_name(c)} as varchar), '')" for c in columns)
            sql = f"select 1 from {TESTED} group by {key} having count(*) > 1"
            yield from self.make("unique", None, {"column_name": key}, sql, why, name="has_no_repeated_key")

    def not_null(self, column: str, why: str) -> Iterator[Proposal]:
        return self.make("not_null", column, {}, f"select 1 from {TESTED} where {ident(column)} is null", why)

    def compiles(self, column: str, never: str, why: str) -> Iterator[Proposal]:
        """dbt has no test of a column's name or type, but a test on no rows still fails if it does not compile."""
        sql = f"select {ident(column)} from {TESTED} where {never}"
        return self.make("not_null", column, {}, sql, why, {"where": never})

    def no_negative(self, column: str, why: str) -> Iterator[Proposal]:
        sql = f"select 1 from {TESTED} where {ident(column)} < 0"
        if self._properties.has_test(_RANGE):
            return self.make(_RANGE, column, {"min_value": 0}, sql, why)
        if self._may_use("no_negative"):
            return self.make("no_negative", column, {}, sql, why)
        return self._bounded(column, "<", 0, sql, why, {})

    def ceiling(self, column: str, limit: float, why: str, config: dict[str, Any]) -> Iterator[Proposal]:
        test = _RANGE if self._properties.has_test(_RANGE) else "ceiling"
        sql = f"select 1 from {TESTED} where {ident(column)} > {limit}"
        if self._may_use(test):
            return self.make(test, column, {"max_value": limit}, sql, why, config)
        return self._bounded(column, ">", limit, sql, why, config)

    def _may_use(self, test: str) -> bool:
        """A project that plain dbt can build gets no test that plain dbt lacks, if dbt's own can say the same."""
        return self._properties.has_test(test) and (
            self._tables.needs_weir or self._properties.plain_dbt_has(test)
        )

    def _bounded(
        self, column: str, beyond: str, limit: float, sql: str, why: str, config: dict[str, Any]
    ) -> Iterator[Proposal]:
        """dbt has no test of a range. This one accepts only the limit, and looks only at the rows beyond it."""
        config = {"where": f"{sql_name(column)} {beyond} {limit}"} | config
        name = f"{column}_is_at_{'most' if beyond == '>' else 'least'}_{limit}"
        return self.make(
            "accepted_values", column, {"values": [limit], "quote": False}, sql, why, config, name
        )

    def accepted_values(self, column: str, values: list[str], why: str) -> Iterator[Proposal]:
        sql = f"select 1 from {TESTED} where {ident(column)} not in ({', '.join(map(literal, values))})"
        return self.make("accepted_values", column, {"values": values}, sql, why)

    def relationships(self, column: str, parent: Node, key: str, why: str) -> Iterator[Proposal]:
        arguments = {"to": self._properties.reference(parent.unique_id).call, "field": sql_name(key)}
        sql = (
            f"select 1 from {TESTED} as child left join {self._tables.relation(parent.name)} as parent"
            f" on child.{ident(column)} = parent.{ident(key)}"
            f" where child.{ident(column)} is not null and parent.{ident(key)} is null"
        )
        if self._tables.can_name(parent.name, key):
            yield from self.make("relationships", column, arguments, sql, why)

    def by_period(
        self, test: str, arguments: dict[str, Any], why: str, config: dict[str, Any]
    ) -> Iterator[Proposal]:
        """Its query is a call of the test's macro, for dbt to render."""
        given = arguments | {"period_column": self._node.period, "grain": self._node.grain}
        call = f"{{{{ test_{test}('{TESTED}', **{json.dumps(given, ensure_ascii=False)}) }}}}"
        if all(self._tables.can_name(self._node.name, v) for v in given.values() if isinstance(v, str)):
            yield from self.make(test, None, arguments, call, why, config)

    def make(
        self,
        test: str,
        column: str | None,
        arguments: dict[str, Any],
        sql: str,
        why: str,
        config: dict[str, Any] | None = None,
        name: str | None = None,
    ) -> Iterator[Proposal]:
        node, description = self._node, self._description
        # A version's own tests would replace those that it shares with the model's other versions.
        if description is None or description.version is not None:
            return
        if not (test in _DBTS_OWN or self._properties.has_test(test)):
            return
        if column and not self._tables.can_name(node.name, column):
            return

        def tests(arguments: dict[str, Any]) -> dict[str, Any]:
            body: dict[str, Any] = {"name": re.sub(r"\W+", "_", f"{node.name}_{name}")} if name else {}
            body |= {"arguments": arguments} if arguments and self._properties.nests_arguments else arguments
            body |= {"config": config} if config else {}
            return {"data_tests": [{test: body} if body else test]}

        entries = [tests(({"column_name": sql_name(column)} if column else {}) | arguments)]
        declared = next((each for each in node.columns if column and each.lower() == column.lower()), None)
        # To declare a column of a landing table would change how its files are read.
        if column and sql_name(column) == column and (declared or node.origin != "landing"):
            entries.insert(0, {"columns": [{"name": declared or column} | tests(arguments)]})
        documents = [description.document(entry) for entry in entries]
        needs_weir = not self._properties.plain_dbt_has(test)
        yield Proposal(node.name, test, column or "", why, description.file, documents, sql, needs_weir)
