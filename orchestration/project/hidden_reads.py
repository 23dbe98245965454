"""What models read besides their ref() and source() calls: tables by name, files, the clock."""

import re

from orchestration.project.guards import TableNames
from orchestration.project.logic import Logic
from orchestration.project.model import Node, Profile
from orchestration.project.reads import TableRead, find_reads

_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")


def follow_reads(nodes: dict[str, Node], profile: Profile, logic: Logic) -> None:
    """Refuse a read that hides an edge, and make every other one a reason for the model to be stale."""
    names = TableNames(nodes, profile)
    in_start_hooks = set(re.findall(r"\w+", logic.start_hooks.text.lower()))
    for node in [node for node in nodes.values() if not node.is_source]:
        reads, hidden = find_reads(node.sql or "", profile.engine), find_reads(logic.uncompiled[node.name])
        node.files = [*reads.files, *hidden.files]
        untracked = reads.untracked or hidden.untracked or any("{" in path for path in hidden.files)
        for read in reads.tables:
            names.refuse_hidden_read(node, read)
            untracked |= not _track(nodes, node, read, names, profile)
        for source in (nodes[name] for name in node.parents if nodes[name].origin == "stored"):
            # A start hook that names a source may be what loads it, from who knows where.
            if source.identifier.lower() in in_start_hooks:
                source.optional = untracked = True
        clock = reads.clock or (node.sql is None and hidden.clock and not node.keeps_history)
        if "refresh" not in node.settings and (untracked or clock):
            node.refresh = "always" if untracked else "daily"
        # A view over a file, the clock, chance or the reader's settings could show what was not checked.
        # On Trino, a source's owner may expire the snapshot that a view reads.
        outside = ("external", "stored") if profile.engine == "trino" else ("external",)
        is_outside = profile.shapes_results or any(
            nodes[p].origin in outside or nodes[p].optional for p in node.parents
        )
        if node.materialized == "view" and (is_outside or untracked or node.files or clock or reads.random):
            node.materialized = "table"


def _track(
    nodes: dict[str, Node], reader: Node, read: TableRead, names: TableNames, profile: Profile
) -> bool:
    """False if the table is somewhere that weir cannot watch."""
    schema = names.schema_of(read)
    if names.find(read) or (schema or "").lower() in _SYSTEM_SCHEMAS:
        return True
    if attached := profile.attached.get(read.catalog or read.schema):
        reader.files.append(attached)
    elif schema is not None:
        # A table that no source declares may still be in the profile's database.
        name = f"{schema}.{read.name}".lower()
        key = [re.sub(r"\W", "_", part.lower()) for part in (schema, read.name)]
        source = Node(name, f"source.{name}", "source", schema, read.name, reader.path, key, origin="stored")
        source.optional, source.catalog = (
            True,
            profile.catalog if schema.lower() == profile.catalog.lower() else "",
        )
        nodes.setdefault(name, source)
        reader.parents += [] if name in reader.parents else [name]
    return bool(attached) or schema is not None
