"""Describes a parsed dbt manifest as a `Project`: its tables and their edges."""

import json
import re
from dataclasses import replace
from typing import Any

from orchestration.core import graph
from orchestration.core.problems import Problem, Problems
from orchestration.core.project import Exposure, Node, Origin, Project
from orchestration.core.storage import write_atomically
from orchestration.errors import WeirError
from orchestration.project import guards
from orchestration.project.compiling import render
from orchestration.project.describe_checks import describe_checks
from orchestration.project.describe_exports import describe_exports
from orchestration.project.describe_settings import apply_settings, note_unread_settings, project_settings
from orchestration.project.hidden_reads import follow_reads
from orchestration.project.logic import Logic
from orchestration.project.meta import merged_meta, nested
from orchestration.project.runner import Dbt
from orchestration.sql.reads import find_reads

_BUILT = ("model", "seed", "snapshot", "function")


def describe(dbt: Dbt, problems: Problems) -> Project:
    """Describe the project, and gather its problems. One that leaves no graph, such as a cycle, is raised."""
    reader = _NodeReader(dbt, problems)
    nodes = guards.in_build_order(reader.nodes())
    logic = Logic(dbt, problems)
    logic.add_rules([node for node in nodes.values() if not node.is_source], nodes)
    follow_reads(nodes, dbt.profile, dbt.adapter, logic, problems)
    nodes = guards.in_build_order(nodes)
    exposures = [
        Exposure(e.name, str(e.type), reader.parents(e), _owner_text(e.owner), e.description, e.url, e.meta)
        for e in dbt.manifest.exposures.values()
    ]
    checks = describe_checks(dbt, nodes, reader.parents, logic)
    _write_definitions_manifest(dbt, nodes)
    definitions, manifest = logic.definitions, dbt.manifest
    note_unread_settings(checks, manifest.exposures.values(), problems)
    declared = dbt.shadow.config.get("vars")
    scoped = nested(declared, manifest.metadata.project_name, "weir")
    settings = project_settings(
        nested(declared, "weir"), manifest.metadata.project_name, problems, scoped, dbt.variables.get("weir")
    )
    hooks = {kind: found for kind in ("on-run-start", "on-run-end") if (found := definitions.of_hooks(kind))}
    disabled = (entry for entries in manifest.disabled.values() for entry in entries)
    return Project(
        manifest.metadata.project_name,
        dbt.version,
        dbt.profile,
        nodes,
        checks,
        exposures,
        dbt.variables,
        settings,
        hooks,
        definitions.looks_around,
        definitions.mentioned,
        disabled_seeds=sorted(entry.name for entry in disabled if entry.resource_type == "seed"),
        has_default_selector=any(selector.get("default") for selector in manifest.selectors.values()),
        problems=problems.found,
        aliases=reader.aliases,
    )


class _NodeReader:
    def __init__(self, dbt: Dbt, problems: Problems) -> None:
        self._problems = problems
        self._dbt, self._adapter = dbt, dbt.adapter
        manifest = dbt.manifest
        tables = {**manifest.nodes, **manifest.functions}.values()
        self._built = [
            t
            for t in tables
            if t.resource_type in _BUILT and t.config.materialized != "ephemeral" and not t.empty
        ]
        self._exports = describe_exports(dbt, self._built, problems)
        self._names: dict[str, str] = {}
        taken: set[str] = set()
        root = manifest.metadata.project_name
        for table in sorted(self._built, key=lambda table: table.package_name != root):
            name = table.name + (f"_v{table.version}" if getattr(table, "version", None) else "")
            self._names[table.unique_id] = f"{table.package_name}.{name}" if name in taken else name
            taken.add(name)
        # A source over the table of a seed, a model or a landing source stands for that node.
        built_at = {(t.database, t.schema.lower(), t.alias.lower()): t.unique_id for t in self._built}
        self._sources = []
        self.aliases: dict[str, str] = {}
        for source in sorted(
            manifest.sources.values(), key=lambda s: (self._origin(s) != "landing", s.package_name != root)
        ):
            place, origin = (
                (source.database, source.schema.lower(), source.identifier.lower()),
                self._origin(source),
            )
            name = f"{source.source_name}.{source.name}"
            if place in built_at and origin != "external":
                self._names[source.unique_id] = self.aliases[name] = self._names[built_at[place]]
                continue
            # A package and the project may each declare a source of the same name.
            self._names[source.unique_id] = f"{source.package_name}_{name}" if name in taken else name
            taken.add(name)
            self._sources.append(source)
            if origin == "landing":
                built_at[place] = source.unique_id

    def nodes(self) -> dict[str, Node]:
        built = [self._model(table) for table in self._built]
        nodes = [*map(self._source, self._sources), *built]
        for node in nodes:
            apply_settings(node, self._problems)
        by_key: dict[str, Node] = {}
        for node in sorted(nodes, key=lambda node: node.name):
            other = by_key.setdefault("/".join(node.asset_key), node)
            if other.name != node.name:
                cause = f"{other.name} and {node.name} have the same Dagster asset key."
                self._refuse(node, cause, "Give one of them its own `meta.dagster.asset_key`.")
        if not built:
            raise WeirError(
                "The project has no models.",
                place=self._dbt.workspace.project_dir,
                fix="Add a .sql file under its model-paths.",
            )
        by_name = {node.name: node for node in nodes}
        self._open_loops(by_name)
        return by_name

    def _open_loops(self, nodes: dict[str, Node]) -> None:
        """Remove each edge from a source over a later model's table, which to dbt is no edge and no cycle."""
        sources = self._dbt.manifest.sources
        for table in self._built:
            node = nodes[self._names[table.unique_id]]
            read = (
                id_
                for entry in self._dbt.with_ephemerals(table)
                for id_ in getattr(entry.depends_on, "nodes", [])
            )
            for name in {self._names[id_] for id_ in read if id_ in sources}:
                if nodes[name].parents and node.name in graph.reach(
                    {n: each.parents for n, each in nodes.items()}, [name]
                ):
                    node.parents.remove(name)
                    node.reads_earlier.append(name)

    def _refuse(self, node: Node, cause: str, fix: str) -> None:
        self._problems.add(Problem(node.name, cause, fix, True, node.path))

    def parents(self, entry: Any) -> list[str]:
        """Return the tables that it reads, through any ephemeral models."""
        entries = self._dbt.manifest.nodes

        def reads(id_: str) -> list[str]:
            return entries[id_].depends_on.nodes if id_ in entries and id_ not in self._names else []

        reached = graph.reach(reads, getattr(entry.depends_on, "nodes", []))
        return sorted({self._names[id_] for id_ in reached & self._names.keys()})

    def _common(self, entry: Any, identifier: str, meta: dict[str, Any], default_key: list[str]) -> Node:
        columns = {
            column.name: {
                "data_type": column.data_type,
                "description": column.description,
                "meta": merged_meta(column.meta, column.config.meta),
            }
            for column in entry.columns.values()
        }
        path = entry.original_file_path
        own = entry.package_name == self._dbt.manifest.metadata.project_name
        group = self._dbt.manifest.groups.get(f"group.{entry.package_name}.{getattr(entry, 'group', None)}")
        return Node(
            name=self._names[entry.unique_id],
            unique_id=entry.unique_id,
            kind=str(entry.resource_type),
            schema=entry.schema,
            identifier=identifier,
            catalog=entry.database if self._needs_catalog(entry) else "",
            path=self._dbt.shadow.original(path) if own else f"{path} of the package {entry.package_name}",
            asset_key=list(nested(meta, "dagster", "asset_key") or default_key),
            description=entry.description,
            tags=list(entry.tags),
            owner=_owner_text(nested(meta, "weir", "owner") or meta.get("owner") or (group and group.owner)),
            meta=json.loads(json.dumps(meta, default=str)),
            columns=json.loads(json.dumps(columns, default=str)),
            event_time=entry.config.get("event_time"),
        )

    def _needs_catalog(self, entry: Any) -> bool:
        return self._adapter.needs_catalog(self._dbt.profile, entry.database, entry.schema)

    def _model(self, table: Any) -> Node:
        name = self._names[table.unique_id]
        key = [re.sub(r"\W", "_", part) for part in filter(None, [table.config.schema, name])]
        node = self._common(table, table.alias, merged_meta(table.meta, table.config.meta), key)
        if table.database != self._dbt.profile.catalog:
            cause = f"{name} is built in the database '{table.database}', where no gate could hold it back."
            self._refuse(node, cause, "Remove its `database` config, and give it a `schema` instead.")
        if refusal := self._adapter.refusal(table.resource_type, table.config):
            cause, fix = refusal
            self._refuse(node, f"{name} cannot be built on {self._adapter.title}: {cause}.", f"{fix}.")
        export = self._exports.get(table.unique_id)
        is_refreshed = table.config.materialized in self._adapter.built_as_tables
        return replace(
            node,
            materialized="table" if export or is_refreshed else table.config.materialized,
            declared_as=table.config.materialized if export or is_refreshed else None,
            export=export,
            language=str(getattr(table, "language", "sql")),
            parents=self.parents(table),
            constraints=_constraints(table),
            raw_code=table.raw_code,
            keeps_history=table.config.materialized in ("incremental", "snapshot"),
            microbatch=table.config.get("incremental_strategy") == "microbatch",
        )

    def _origin(self, source: Any) -> Origin:
        if self._adapter.capabilities.copies_sources:
            meta = merged_meta(source.source_meta, source.meta, source.config.meta)
            elsewhere = source.database != self._dbt.profile.catalog
            if elsewhere or {"external_location", "plugin"} & (meta.keys() | source.config.to_dict().keys()):
                return "external"
        elif self._needs_catalog(source):
            return "stored"
        return "landing" if source.source_name == "landing" else "stored"

    def _source_key(self, source: Any) -> list[str]:
        prefix = self._names[source.unique_id].removesuffix(f".{source.name}")
        return [prefix, source.name]

    def _source(self, source: Any) -> Node:
        meta = merged_meta(source.source_meta, source.meta, source.config.meta)
        node = self._common(source, source.identifier, meta, self._source_key(source))
        node.origin, node.loaded_at = self._origin(source), source.loaded_at_field
        if source.freshness and (source.loaded_at_field or source.loaded_at_query):
            limits = source.freshness.to_dict(omit_none=True)
            limits = {key: limits[key] for key in ("warn_after", "error_after") if limits.get(key)}
            rule = {"loaded_at_field": source.loaded_at_field, "filter": source.freshness.filter}
            if limits and source.loaded_at_query:
                with self._problems.collecting(node.name):
                    rule = {
                        "loaded_at_query": render(
                            self._dbt, source.loaded_at_query, this=source.relation_name
                        )
                    }
            node.freshness = rule | limits if limits else None
        if node.origin == "external":
            attached = self._dbt.profile.attached.get(source.database)
            reads = find_reads(f"select * from {source.relation_name}", self._adapter.dialect.name)
            node.files = reads.files or ([attached] if attached else [])
            if reads.untracked or not node.files:
                node.definition.unknown = (
                    f"it is {reads.untracked or 'outside the warehouse'}, which weir cannot watch"
                )
            else:
                node.location = source.relation_name
        return node


def _constraints(table: Any) -> list[dict[str, Any]]:
    found = [(each, each.columns) for each in getattr(table, "constraints", [])]
    found += [(each, [column.name]) for column in table.columns.values() for each in column.constraints]
    return [
        {"type": each.type.value, "columns": list(columns), "expression": each.expression}
        for each, columns in found
    ]


def _owner_text(owner: Any) -> str | None:
    if not owner or isinstance(owner, str):
        return owner or None
    fields = owner if isinstance(owner, dict) else getattr(owner, "__dict__", {"name": owner})
    return str(fields.get("name") or fields.get("email") or "") or None


def _write_definitions_manifest(dbt: Dbt, nodes: dict[str, Node]) -> None:
    """Store the manifest's entries for these nodes, from which dagster-dbt takes groups, owners and tags."""
    manifest = dbt.manifest
    entries = {**manifest.nodes, **manifest.sources, **manifest.functions}
    kept = {n.unique_id: entries[n.unique_id].to_dict() for n in nodes.values() if n.unique_id in entries}
    groups = {group.name: group.to_dict() for group in manifest.groups.values()}
    write_atomically(dbt.folder / "entries.json", json.dumps({"nodes": kept, "groups": groups}, default=str))
