"""What is known of a project's tables from its tests, its lineage and its data: keys, and what may be written."""

import re
from functools import cache, cached_property

from orchestration.core.ledger import Columns
from orchestration.core.project import Check, Node
from orchestration.drills.delivery import relation_of
from orchestration.drills.target import restricted_in
from orchestration.engines.database import DatabaseError
from orchestration.lineage.edges import DIRECT, IDENTITY, Field
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.lineage.secret_names import SecretNames
from orchestration.lineage.traversal import FieldSearch
from orchestration.project.describe_settings import declared_restricted
from orchestration.project.properties import Properties
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident

JINJA = re.compile(r"\{[{%#]")
_KEY_TESTS = ("unique", "key_unique", "dbt_utils.unique_combination_of_columns")


def entity_of(column: str) -> str | None:
    """Tell what a column identifies: `order` for `order_id`, nothing for `id`, and None if it is no identifier."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column).lower().replace(" ", "_")
    entity, _, last = words.rpartition("_")
    return entity if last in ("id", "key", "uuid", "code", "sku", "number", "no", "pk") else None


def is_table_of(table: str, entity: str) -> bool:
    """Whether a table is named for an entity, as `stg_orders` is for `order`."""
    return bool(
        re.search(rf"(^|[_.])({re.escape(entity)}(e?s)?|{re.escape(entity[:-1])}ies)$", table.lower())
    )


class Tables:
    """Columns are named in lower case."""

    def __init__(self, baseline: Candidate) -> None:
        self.baseline, self.project = baseline, baseline.project
        self.properties = Properties(baseline.invocation([]).dbt)
        self.graph = FieldGraph(baseline.ledger.documents[DOCUMENT])
        self.secret_names = SecretNames(self.graph)
        self._by_key = {node.table_key: node for node in self.project.nodes.values()}
        self.hidden, self.identity = cache(self._hidden), cache(self._identity)

    @cached_property
    def needs_weir(self) -> bool:
        """Whether plain dbt cannot build the project as it is: it has landing tables, or uses weir's macros."""
        return any(node.origin == "landing" for node in self.project.nodes.values()) or any(
            check.expectation and not self.properties.plain_dbt_has(check.test or "")
            for check in self.project.checks
        )

    def node_at(self, table_key: str) -> Node | None:
        return self._by_key.get(table_key)

    def relation(self, table: str) -> str:
        """Name a table in SQL. An external source is read from its copy, once a drill has made one."""
        node = self.project.nodes[table]
        if not node.has_table:
            try:
                self.baseline.database.columns(relation_of(node))
            except DatabaseError:
                return self.properties.reference(node.unique_id).sql
        return relation_of(node)

    def columns(self, table: str) -> Columns:
        """With their names as the table spells them. A table that the baseline lacks has none."""
        stored = self.baseline.ledger.tables.get(table)
        if stored is None or stored.stored:
            return stored.columns if stored else []
        try:
            return self.baseline.database.columns(self.relation(table))
        except DatabaseError:
            return []

    def can_name(self, table: str, column: str) -> bool:
        """Whether a column's name may stand in YAML, where dbt would render any Jinja in it."""
        is_secret = self.secret_names.text(column) != column and table in self.secret_names
        return column.isprintable() and not JINJA.search(column) and not is_secret

    def _hidden(self, table: str) -> set[str]:
        """Name the restricted columns, and those whose values, here or above, flow into a declared one."""

        def carried_to(field: Field) -> list[tuple[Field, str]]:
            return [step for step in self.graph.forward(field) if step[1] in DIRECT]

        node, names = self.project.nodes.get(table), [name for name, _ in self.columns(table)]
        own = restricted_in(self.baseline, node, names) if node else set()
        return {column.lower() for column in own} | {
            column.lower()
            for column in self.graph.table(table).columns
            for reached in [FieldSearch(carried_to, self._copied_from(table, column)).via]
            if any(map(self._is_declared_restricted, reached))
        }

    def _is_declared_restricted(self, field: Field) -> bool:
        """A column that only inherits its class from one input makes no secret of its other inputs."""
        node = self.project.nodes.get(field[0])
        return node is not None and bool(declared_restricted(node, [field[1]]))

    def _tests(self, table: str, *names: str) -> list[Check]:
        return [
            check
            for check in self.project.checks
            if check.model == table and (check.test or check.package_test) in names and not check.config
        ]

    def tested(self, table: str, test: str) -> set[str]:
        """Name the columns that have this generic test, for all their rows."""
        return {column.lower() for check in self._tests(table, test) for column in check.columns}

    def declared_keys(self, table: str) -> list[list[str]]:
        """List the keys that a test requires, of the table or of a model that only renames its columns."""
        keys = [
            c.columns or c.arguments.get("combination_of_columns") for c in self._tests(table, *_KEY_TESTS)
        ]
        found = [[str(column).lower() for column in key] for key in keys if isinstance(key, list)]
        for child in self.project.children[table]:
            if self.project.parents[child] == [table] and self.keeps_rows(child):
                origins = [
                    [self.origin(child, column) for column in key] for key in self.declared_keys(child)
                ]
                found += [[field[1].lower() for field in key if field] for key in origins if all(key)]
        return found

    def keeps_rows(self, table: str) -> bool:
        """Whether a model has one row for each row of its only parent."""
        traced = self.graph.traced(table)
        is_plain = not traced.rows_unknown and not any(edge.subtype for edge in traced.rows)
        return is_plain and len(self.project.parents[table]) == 1

    def origin(self, table: str, column: str) -> Field | None:
        """Find the one column of a parent that a column is a copy of."""
        steps = self.graph.backward((table, self.graph.table(table).column_named(column) or column))
        copied = [field for field, subtype in steps if subtype in DIRECT]
        is_copy = all(subtype == IDENTITY for _, subtype in steps if subtype in DIRECT)
        return copied[0] if len(copied) == 1 and is_copy else None

    def _copied_from(self, table: str, column: str) -> list[Field]:
        """List a column, the one that it is a copy of, and so on back to the table where it starts."""
        fields = [(table, column)]
        while (
            (origin := self.origin(*fields[-1])) and origin not in fields and origin[0] in self.project.nodes
        ):
            fields.append(origin)
        return fields

    def root(self, table: str, column: str) -> Field:
        table, column = self._copied_from(table, column)[-1]
        return table, column.lower()

    def copies(self, table: str, column: str) -> list[Field]:
        """List a column and its copies in the models that keep all its table's rows, such as a staging model."""
        found = [(table, name) for name, _ in self.columns(table) if name.lower() == column.lower()]
        for child in filter(self.keeps_rows, sorted(self.project.children[table])):
            for name, _ in self.columns(child):
                if (origin := self.origin(child, name)) and origin[1].lower() == column.lower():
                    found += self.copies(child, name)
        return found

    def _identity(self, table: str) -> str | None:
        """Find the column that names a table's rows. That its values differ today is not enough to go by."""
        names = [name for name, _ in self.columns(table)]
        declared = [key[0] for key in self.declared_keys(table) if len(key) == 1]
        named = [
            n.lower() for n in names if (e := entity_of(n)) is not None and (not e or is_table_of(table, e))
        ]
        for column in dict.fromkeys([*(name for name in named if name in declared), *declared, *named]):
            counts = f"select count(*), count(distinct {ident(column)}) from {self.relation(table)}"
            try:
                [(rows, values)] = self.baseline.database.fetch(counts)
            except DatabaseError:
                continue
            if rows == values:
                return column
        return None
