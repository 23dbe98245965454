"""What models read besides their ref() and source() calls, so far as their SQL shows it before they are built."""

import os
import re
from fnmatch import fnmatch

from orchestration.core import graph
from orchestration.core.problems import Problems
from orchestration.core.project import Node, Profile
from orchestration.errors import WeirError
from orchestration.project.adapter import Adapter
from orchestration.project.guards import TableNames
from orchestration.project.logic import Logic
from orchestration.sql.reads import Reads, find_reads
from orchestration.sql.row_order import follows_row_order
from orchestration.sql.statements import TableRead

_PYTHON_BY_POSITION = re.compile(
    r"\b(?:head|tail|limit|iloc|iat|first|last|nth|shift|diff|cum\w+|drop_duplicates|reset_index|enumerate|[fb]fill)\b"
)


def follow_reads(
    nodes: dict[str, Node], profile: Profile, adapter: Adapter, logic: Logic, problems: Problems
) -> None:
    """Add the edge for a table that is read by name, or refuse the read if the table might not be built in time."""
    names = TableNames(nodes, profile)
    in_start_hooks = set(re.findall(r"\w+", logic.start_hooks.text.lower()))
    for node in [node for node in nodes.values() if not node.is_source]:
        reads, text = find_reads(node.sql or "", adapter.dialect.name), logic.uncompiled[node.name]
        # This is Jinja and no SQL, so it only hints at what the build will be seen to read.
        hidden = (
            find_reads(text, adapter.dialect.name)
            if node.materialized == "view" or "read_" in text
            else Reads()
        )
        node.files = [*reads.files, *hidden.files]
        is_elsewhere = False
        for read in reads.tables:
            with problems.collecting(node.name):
                names.refuse_hidden_read(node, read)
            is_elsewhere |= not _track(nodes, node, read, names, profile)
        node.parents = sorted(
            {twin.name for name in node.parents for twin in names.declarations(nodes[name])}
        )
        for source in (nodes[name] for name in node.parents if nodes[name].origin == "stored"):
            # A start hook that names a source may be what loads it.
            if source.identifier.lower() in in_start_hooks:
                source.optional = True
                if not adapter.capabilities.copies_sources:
                    # The hook writes to the source itself, and not to a copy that could be measured.
                    node.definition.unknown = f"a start hook may load {source.name}"
        if node.materialized == "view" and (
            is_elsewhere or _could_move(node, nodes, profile, adapter, reads, hidden)
        ):
            node.materialized, node.declared_as = "table", "view"
        with problems.collecting(node.name):
            _refuse_read_of_export(node, nodes, names)
    if adapter.capabilities.keeps_row_order:
        _mark_row_order(nodes)
    looks = (find_reads(node.sql, adapter.dialect.name).catalog for node in nodes.values() if node.sql)
    logic.definitions.looks_around |= any(looks)


def _mark_row_order(nodes: dict[str, Node]) -> None:
    """Order passes through any table that is built whole, so those upstream must be built again too."""
    whole = {
        name: node for name, node in nodes.items() if not node.period and "transform" not in node.settings
    }
    followers = [
        name
        for name, node in whole.items()
        if (
            _PYTHON_BY_POSITION.search(node.raw_code)
            if node.language == "python"
            else follows_row_order(node.sql or node.raw_code)
        )
    ]
    for name in graph.reach(graph.restrict({n: node.parents for n, node in nodes.items()}, whole), followers):
        nodes[name].follows_row_order = True


def _refuse_read_of_export(reader: Node, nodes: dict[str, Node], names: TableNames) -> None:
    """dbt would have written an upstream model's file by then, and weir writes it only after the publish."""
    patterns = [os.path.normpath(pattern) for pattern in reader.files]
    for model in (node for node in nodes.values() if node.export and patterns):
        location = os.path.normpath((model.export or {})["location"])
        is_read = any(
            fnmatch(location, pattern) or pattern.startswith(location + "/") for pattern in patterns
        )
        if is_read and model.name != reader.name and names.is_ready_for(reader, model):
            raise WeirError(
                f"{reader.name} reads {location}, the file of {model.name}, which is written only after the publish.",
                place=reader.path,
                fix=f"Write {{{{ ref({model.name!r}) }}}} in place of the file.",
            )


def _could_move(
    view: Node, nodes: dict[str, Node], profile: Profile, adapter: Adapter, reads: Reads, hidden: Reads
) -> bool:
    """A view over a file, the clock, chance or the reader's settings could show what was not checked."""
    # The owner of a source that is not copied may expire the snapshot that a view reads.
    outside = ("external",) if adapter.capabilities.copies_sources else ("external", "stored")
    return bool(
        profile.shapes_results
        or any(nodes[name].origin in outside or nodes[name].optional for name in view.parents)
        or view.files
        or reads.untracked
        or reads.clock
        or reads.random
        or (view.sql is None and (hidden.clock or hidden.untracked))
    )


def _track(
    nodes: dict[str, Node], reader: Node, read: TableRead, names: TableNames, profile: Profile
) -> bool:
    """False if the table is somewhere that weir cannot watch."""
    schema = names.schema_of(read)
    if known := names.find(read):
        if known.name not in (reader.name, *reader.parents) and names.is_ready_for(reader, known):
            reader.parents.append(known.name)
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
