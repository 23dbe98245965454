"""Builds the field graph of a ledger's tables. A table is extracted again only when its rule or its inputs change."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce

from orchestration.config.settings import DeclaredLineage
from orchestration.core.checks import CheckSpec
from orchestration.core.ledger import Ledger, Table
from orchestration.core.project import Check, Node, Project
from orchestration.core.storage import digest
from orchestration.errors import WeirError
from orchestration.lineage.declared import declared_edges
from orchestration.lineage.edges import Field, Traced
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.jinja.trace import RenderedTracer
from orchestration.lineage.materialized import as_materialized
from orchestration.lineage.settings import TableSettings
from orchestration.lineage.tables import CheckLineage, TableLineage
from orchestration.lineage.tracer import EXTRACTOR, Tracer
from orchestration.project.hidden_logic import may_hide_logic, why_opaque
from orchestration.project.jinja.rendered import Rendered, TaintedSql


@dataclass
class Activity:
    """What a run did, beyond what its project and its ledger say."""

    executed: Mapping[str, str]
    """The SQL, if any, of each model and check that it executed, by unique id."""
    opaque: dict[str, str] = field(default_factory=dict)
    """By name, the models among those whose macros hide their lineage, and why."""
    input_checks: list[CheckSpec] = field(default_factory=list)
    relations: dict[str, str] = field(default_factory=dict)
    """The relation of each table before the run, by the name that it then had."""
    emitted: Mapping[str, DeclaredLineage] = field(default_factory=dict)
    """By model, the edges that a Python step reported when it last ran."""
    rendered: Mapping[str, list[Rendered]] = field(default_factory=dict)
    """By unique id, each SQL that a node compiled to, with what its Jinja asked. It stands in for `executed`."""
    afresh: Container[str] = ()
    """The models, by name, that it built with none of their earlier rows."""


class GraphBuilder:
    def __init__(
        self,
        project: Project,
        ledger: Ledger,
        tracer: Tracer,
        activity: Activity,
        previous: FieldGraph | None,
    ) -> None:
        self._project, self._ledger, self._tracer = project, ledger, tracer
        self._activity, self._previous = activity, previous or FieldGraph.of([])
        self._tables: dict[str, TableLineage] = {}
        self._named: dict[str, set[str]] = {}

    def build(self, settings: Mapping[str, TableSettings]) -> FieldGraph:
        tables = self._tables
        for node in self._project.nodes.values():
            if not self._tracer.columns(node.name):
                continue
            table = tables[node.name] = self._table(node)
            if table.extracted.unknown and (given := self._declaration(node, settings[node.name])):
                parents = [tables[name] for name in node.parents if name in tables]
                table.declared = declared_edges(given, table, parents, node.path)
            self._note_names(table)
        checks = [self._check(check) for check in self._project.checks if check.model in tables]
        checks += [
            CheckLineage(spec.name, spec.model, [spec.model])
            for spec in self._activity.input_checks
            if spec.model in tables
        ]
        consumers = [
            {"name": e.name, "type": e.type, "owner": e.owner, "url": e.url, "reads": e.parents}
            for e in self._project.exposures
        ]
        outside = sorted({name for table in tables.values() for name in table.inputs} - tables.keys())
        others = [TableLineage(name, columns, True) for name in outside if (columns := self._outside(name))]
        return FieldGraph.of([*others, *tables.values()], checks, consumers)

    def _declaration(self, node: Node, settings: TableSettings) -> DeclaredLineage | None:
        """Give the edges that the owner declares, or else those that the model's Python step emitted."""
        if settings.lineage and not node.owner:
            cause = f"meta.weir.lineage of {node.name}: only an owner can declare edges."
            raise WeirError(cause, place=node.path, fix="Add `owner: <team>` under meta.weir.")
        return settings.lineage or self._activity.emitted.get(node.name)

    def _outside(self, name: str) -> dict[str, str]:
        """Give the columns of an input that is no built node. A file not read this time keeps those that it had."""
        is_file = "/" in name and name not in self._project.nodes
        return self._tracer.columns(name) or (self._previous.table(name).columns if is_file else {})

    def _key(self, rule: str, tables: list[str]) -> str:
        """Hash all that a query's edges depend on, which includes the names of the tables that it reads."""
        read = {name: list(self._tracer.columns(name).items()) for name in tables}
        places = [self._project.nodes[name].relation for name in tables]
        return digest(EXTRACTOR, rule, read, places, self._tracer.macros_version)

    def _table(self, node: Node) -> TableLineage:
        table = TableLineage(node.name, self._tracer.columns(node.name), owner=node.owner)
        if node.is_source or node.kind == "seed":
            return replace(table, is_source=True)
        stored = self._ledger.tables[node.name]
        before = self._under_todays_names(self._previous.table(node.name))
        key = self._key(digest(node.rule, node.definition.version), [node.name, *node.parents])
        needs_tracing = not before.key or node.unique_id in self._activity.executed
        if needs_tracing or (before.key != key and self._is_retraceable(node, stored, before)):
            kept = self._still_holding(node, before, key)
            table.extracted = self._extract(node, list(table.columns), kept and kept.within(table.columns))
            table.reads, table.rule, table.key = node.parents, node.rule, key
            table.code = node.rule if node.language == "sql" else digest(node.raw_code.split())
        else:
            table = replace(before, owner=node.owner, declared=Traced(), classes={})
        table.earlier = self._earlier(stored, table.rule, before)
        return table

    def _still_holding(self, node: Node, before: TableLineage, key: str) -> Traced | None:
        """Give the earlier lineage of a table that is being traced, if it is known to hold for any of its rows."""
        is_same = before.key == key
        if node.name in self._activity.afresh and (node.sql is None or node.keeps_history):
            # An incremental model's other branch will run again, so it stays if all of it was traced.
            return (
                before.extracted if is_same and node.keeps_history and not before.extracted.unknown else None
            )
        # The SQL that wrote its earlier rows can't be compiled again, so what was traced from it stays.
        is_lost = node.sql is None and before.key and before.rule == node.rule
        return before.extracted if is_same or is_lost else None

    def _under_todays_names(self, before: TableLineage) -> TableLineage:
        """Point an earlier run's edges at tables since renamed, or they would stop carrying classifications."""
        if not (gone := before.inputs & self._renamed.keys()):
            return before
        names = {name: self._renamed[name] for name in gone}
        return replace(
            before,
            extracted=before.extracted.with_tables_renamed(names),
            earlier={rule: traced.with_tables_renamed(names) for rule, traced in before.earlier.items()},
            reads=[names.get(name, name) for name in before.reads],
        )

    @cached_property
    def _renamed(self) -> dict[str, str]:
        """For each table of the earlier graph whose node has gone, the node that now has its relation."""
        nodes, relations = self._project.nodes, self._activity.relations
        names = {node.relation.lower(): name for name, node in nodes.items() if node.has_table}
        gone = {name: relations[name].lower() for name in relations.keys() - nodes.keys()}
        return {name: names[relation] for name, relation in gone.items() if relation in names}

    def _is_retraceable(self, node: Node, stored: Table, before: TableLineage) -> bool:
        """Whether the project's SQL still describes a table that this run did not build."""
        same_inputs = all(
            self._tracer.columns(name) == self._previous.table(name).columns for name in before.reads
        )
        is_current = all(part.rule == node.rule for part in stored.slices.values())
        return not may_hide_logic(node) and not node.keeps_history and is_current and same_inputs

    def _extract(self, node: Node, outputs: list[str], cached: Traced | None) -> Traced:
        if reason := self._activity.opaque.get(node.name) or why_opaque(node):
            return Traced.opaque(outputs, reason)
        # One compilation does not show every branch of an incremental or introspecting model.
        varies = node.sql is None or node.keeps_history
        ran = [each for each in self._ran(node.unique_id) if varies or each.questions]
        if cached and not (varies or ran):
            return cached
        if node.sql and all(each.text.sql != node.sql for each in ran):
            ran.insert(0, Rendered(TaintedSql(node.sql)))
        tracer = self._rendered_tracer(node.parents, partial(as_materialized, node))
        found = [tracer.trace(each, outputs, node.identifier) for each in ran]
        if not found and not cached:
            return Traced.opaque(outputs, "Its SQL is compiled only when it is built. Run `weir run --full`.")
        return reduce(Traced.merged, [*found, *([cached] if cached else [])])

    def _ran(self, unique_id: str) -> list[Rendered]:
        sql = self._activity.executed.get(unique_id)
        return self._activity.rendered.get(unique_id) or ([Rendered(TaintedSql(sql))] if sql else [])

    def _rendered_tracer(self, parents: list[str], around: Callable[[str], str] = str) -> RenderedTracer:
        def named_by_data(identifier: str) -> list[Field]:
            nodes = self._project.nodes
            tables = (
                name
                for name in self._named
                if (nodes[name].identifier.lower() == identifier.lower() if identifier else name in parents)
            )
            return [(table, column) for table in tables for column in self._named[table]]

        trace_node = partial(self._tracer.trace, around=around)
        return RenderedTracer(self._tracer.trace, trace_node, named_by_data, self._tracer.dialect)

    def _note_names(self, table: TableLineage) -> None:
        """Note the columns that have their names from the data, here or in the input that they are named after."""
        named = set(table.traced.named_by_data)
        for name, edge in table.traced.inputs() if self._named else ():
            if edge.column in self._named.get(edge.table, ()) and edge.column.lower() in name.lower():
                named.add(name)
        if named:
            self._named[table.name] = named

    def _earlier(self, stored: Table, rule: str, before: TableLineage) -> dict[str, Traced]:
        """Keep the lineage of each earlier rule version whose rows may still be in the table."""
        known = before.earlier | ({before.rule: before.extracted} if before.key else {})
        holds_old_rows = stored.keeps_history and stored.first_rule != rule
        in_use = stored.rules
        return {
            old: traced for old, traced in known.items() if old != rule and (holds_old_rows or old in in_use)
        }

    def _check(self, check: Check) -> CheckLineage:
        if check.kind == "unit":
            return CheckLineage(check.name, check.model, [check.model])
        key = self._key(digest(check.rule, check.definition.version), check.parents)
        before = self._previous.checks_by_name.get((check.model, check.name))
        ran = self._ran(check.unique_id)
        if before and before.key == key and before.traced and not (ran and ran[-1].questions):
            return before
        traced = self._rendered_tracer(check.parents).trace(ran[-1], None) if ran else None
        return CheckLineage(check.name, check.model, check.parents, traced, key)
