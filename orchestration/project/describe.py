"""A parsed manifest as a `Project`: its tables and their edges."""

import json
import re
from dataclasses import replace
from typing import Any

from orchestration.errors import WeirError
from orchestration.project import guards
from orchestration.project.describe_checks import describe_checks
from orchestration.project.hidden_reads import follow_reads
from orchestration.project.logic import Logic
from orchestration.project.model import Exposure, Node, Origin, Project
from orchestration.project.reads import find_reads
from orchestration.project.runner import Dbt
from orchestration.project.settings import apply_settings, merged_meta, nested
from orchestration.storage import write_atomically

_BUILT = ("model", "seed", "snapshot", "function")


def describe(dbt: Dbt) -> Project:
    """Raises a WeirError for a graph that the guards refuse."""
    reader = _Reader(dbt)
    nodes = guards.in_build_order(reader.nodes())
    logic = Logic(dbt)
    logic.add_rules([node for node in nodes.values() if not node.is_source], nodes)
    follow_reads(nodes, dbt.profile, logic)
    nodes = guards.in_build_order(nodes)
    exposures = [
        Exposure(e.name, str(e.type), reader.parents(e), _owner_text(e.owner), e.description, e.url, e.meta)
        for e in dbt.manifest.exposures.values()
    ]
    checks = describe_checks(dbt, nodes, reader.parents, logic)
    _write_definitions_manifest(dbt, nodes)
    name = dbt.manifest.metadata.project_name
    settings = dbt.variables.get("weir") or (dbt.shadow.config.get("vars") or {}).get("weir") or {}
    if not isinstance(settings, dict):
        raise WeirError(
            f"The variable `weir` is {settings!r}.",
            place="vars",
            fix="Give a mapping: {keep_generations: 5}.",
        )
    return Project(name, dbt.version, dbt.profile, nodes, checks, exposures, dbt.variables, settings)


class _Reader:
    def __init__(self, dbt: Dbt) -> None:
        self._dbt, self._on_trino = dbt, dbt.profile.engine == "trino"
        manifest = dbt.manifest
        tables = {**manifest.nodes, **manifest.functions}.values()
        self._built = [
            t
            for t in tables
            if t.resource_type in _BUILT and t.config.materialized != "ephemeral" and not t.empty
        ]
        self._names: dict[str, str] = {}
        taken: set[str] = set()
        root = manifest.metadata.project_name
        for table in sorted(self._built, key=lambda table: table.package_name != root):
            name = table.name + (f"_v{table.version}" if getattr(table, "version", None) else "")
            self._names[table.unique_id] = f"{table.package_name}.{name}" if name in taken else name
            taken.add(name)
        # A source over a seed's or a model's table stands for that node.
        built_at = {(t.database, t.schema.lower(), t.alias.lower()): t.unique_id for t in self._built}
        self._sources = []
        for source in manifest.sources.values():
            builder = built_at.get((source.database, source.schema.lower(), source.identifier.lower()))
            if builder and self._origin(source) != "external":
                self._names[source.unique_id] = self._names[builder]
            else:
                self._names[source.unique_id] = f"{source.source_name}.{source.name}"
                self._sources.append(source)

    def nodes(self) -> dict[str, Node]:
        built = [self._model(table) for table in self._built]
        nodes = [*map(self._source, self._sources), *built]
        for node in nodes:
            apply_settings(node)
        keys: dict[str, Node] = {}
        for node in sorted(nodes, key=lambda node: node.name):
            if (other := keys.setdefault("/".join(node.asset_key), node)) is not node:
                raise WeirError(
                    f"{other.name} and {node.name} have the same Dagster asset key.",
                    place=node.path,
                    fix="Give one of them its own `meta.dagster.asset_key`.",
                )
        if not built:
            raise WeirError(
                "The project has no models.",
                place=self._dbt.workspace.project_dir,
                fix="Add a .sql file under its model-paths.",
            )
        return {node.name: node for node in nodes}

    def parents(self, entry: Any) -> list[str]:
        """The tables that it reads, through any ephemeral models."""
        found, seen = set(), set()
        pending = list(getattr(entry.depends_on, "nodes", []))
        while pending:
            unique_id = pending.pop()
            if unique_id in self._names:
                found.add(self._names[unique_id])
            elif unique_id in self._dbt.manifest.nodes and unique_id not in seen:
                seen.add(unique_id)
                pending += self._dbt.manifest.nodes[unique_id].depends_on.nodes
        return sorted(found)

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
        settings = meta["weir"] if isinstance(meta.get("weir"), dict) else {}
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
            owner=_owner_text(settings.get("owner") or meta.get("owner") or (group and group.owner)),
            meta=json.loads(json.dumps(meta, default=str)),
            columns=json.loads(json.dumps(columns, default=str)),
        )

    def _needs_catalog(self, entry: Any) -> bool:
        if self._on_trino:
            return entry.database.lower() != self._dbt.profile.catalog.lower()
        return entry.database.lower() == entry.schema.lower()

    def _model(self, table: Any) -> Node:
        name = self._names[table.unique_id]
        key = [re.sub(r"\W", "_", part) for part in filter(None, [table.config.schema, name])]
        node = self._common(table, table.alias, merged_meta(table.meta, table.config.meta), key)
        if table.database != self._dbt.profile.catalog:
            raise WeirError(
                f"{name} is built in the database '{table.database}', where no gate could hold it back.",
                place=node.path,
                fix="Remove its `database` config, and give it a `schema` instead.",
            )
        if self._on_trino and (reason := _not_for_trino(table)):
            raise WeirError(
                f"{name} cannot be built on Trino: {reason[0]}.", place=node.path, fix=f"{reason[1]}."
            )
        export = self._export(table) if table.config.materialized == "external" else None
        is_refreshed = self._on_trino and table.config.materialized == "materialized_view"
        return replace(
            node,
            # A materialized view has no snapshot to pin, and would be refreshed out of the gate's sight.
            materialized="table" if export or is_refreshed else table.config.materialized,
            export=export,
            language=str(getattr(table, "language", "sql")),
            parents=self.parents(table),
            raw_code=table.raw_code,
            keeps_history=table.config.materialized in ("incremental", "snapshot"),
            microbatch=table.config.get("incremental_strategy") == "microbatch",
        )

    def _export(self, table: Any) -> dict[str, Any]:
        config = table.config
        location = config.get("location")
        ending = str(location).removesuffix(".gz").rpartition(".")[2].lower()
        options = {"format": config.get("format") or (ending if ending in ("csv", "json") else "parquet")}
        if config.get("delimiter"):
            options["delimiter"] = config.get("delimiter")
        options |= config.get("options") or {}
        name = table.alias if "partition_by" in options else f"{table.alias}.{options['format']}"
        return {
            "location": location or f"{self._dbt.target.get('external_root', '.')}/{name}",
            "options": options,
        }

    def _origin(self, source: Any) -> Origin:
        if self._on_trino:
            return (
                "landing" if source.source_name == "landing" and not self._needs_catalog(source) else "stored"
            )
        meta = merged_meta(source.source_meta, source.meta, source.config.meta)
        elsewhere = source.database != self._dbt.profile.catalog
        if elsewhere or {"external_location", "plugin"} & (meta.keys() | source.config.to_dict().keys()):
            return "external"
        return "landing" if source.source_name == "landing" else "stored"

    def _source(self, source: Any) -> Node:
        meta = merged_meta(source.source_meta, source.meta, source.config.meta)
        node = self._common(source, source.identifier, meta, [source.source_name, source.name])
        node.origin = self._origin(source)
        if source.freshness and source.loaded_at_field:
            limits = source.freshness.to_dict(omit_none=True)
            limits = {key: limits[key] for key in ("warn_after", "error_after") if limits.get(key)}
            rule = {"loaded_at_field": source.loaded_at_field, "filter": source.freshness.filter}
            node.freshness = rule | limits if limits else None
        if node.origin == "external":
            attached = self._dbt.profile.attached.get(source.database)
            reads = find_reads(f"select * from {source.relation_name}")
            node.files = reads.files or ([attached] if attached else [])
            node.refresh = "always" if reads.untracked or not node.files else "inputs"
        return node


def _not_for_trino(table: Any) -> tuple[str, str] | None:
    """A cause and a fix."""
    if table.resource_type == "function":
        return "a function is in no snapshot, so no gate could hold it back", "Make it a macro"
    if table.config.materialized in ("external", "table_function"):
        return (
            f"`{table.config.materialized}` is dbt-duckdb's",
            "Choose another materialization for this target",
        )
    if "location" in (table.config.get("properties") or {}) or table.config.get("catalog_name"):
        return (
            "its location is set, and each generation may need a table of its own",
            "Remove `location` and `catalog_name`, and set the catalog's default location",
        )
    return None


def _owner_text(owner: Any) -> str | None:
    if not owner or isinstance(owner, str):
        return owner or None
    fields = owner if isinstance(owner, dict) else getattr(owner, "__dict__", {"name": owner})
    return str(fields.get("name") or fields.get("email") or "") or None


def _write_definitions_manifest(dbt: Dbt, nodes: dict[str, Node]) -> None:
    """The manifest's entries for these nodes, from which dagster-dbt takes groups, owners and tags."""
    manifest = dbt.manifest
    entries = {**manifest.nodes, **manifest.sources, **manifest.functions}
    kept = {n.unique_id: entries[n.unique_id].to_dict() for n in nodes.values() if n.unique_id in entries}
    groups = {group.name: group.to_dict() for group in manifest.groups.values()}
    write_atomically(dbt.folder / "entries.json", json.dumps({"nodes": kept, "groups": groups}, default=str))
