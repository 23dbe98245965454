"""The only code that changes dbt's manifest.

weir parses a project once and invokes dbt many times. Each invocation changes the nodes that it needs to, and
afterwards leaves the manifest as it was parsed.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

SELECTED = "weir_selected"
"""Nodes are selected by this tag, since dbt matches a list of names in quadratic time."""
_WINDOW, _CHANGES, _BATCHES = "weir_window", "weir_changes", "weir_batches"
_WATERMARK_HOOK = re.compile(r"\{\{ weir_(?:before|after)_\w+\(\) \}\}")


class Edits:
    """Changes to a manifest, with what is needed to undo them."""

    def __init__(self, manifest: Any) -> None:
        self._manifest = manifest
        self._undo: list[Callable[[], object]] = []
        self._selected: list[Any] = []

    def entry(self, unique_id: str) -> "Entry":
        return Entry(find_node(self._manifest, unique_id), self)

    def entries(self) -> list["Entry"]:
        """List every node and source. Unit tests and functions are not among them."""
        return [
            Entry(node, self) for node in (*self._manifest.nodes.values(), *self._manifest.sources.values())
        ]

    def select(self, unique_ids: Iterable[str], raw_code: Mapping[str, str]) -> None:
        """Tag these nodes as selected. `raw_code` stands in for the code of those whose ids it has."""
        for node in (find_node(self._manifest, unique_id) for unique_id in unique_ids):
            self._selected.append(node)
            holder = _tag_holder(node)
            tags = [holder.tags] if isinstance(holder.tags, str) else holder.tags
            self.set(holder, tags=[*tags, SELECTED])
            for constraint in getattr(node, "all_constraints", ()):
                # dbt replaces a foreign key's ref() as it compiles, and could then not compile it again.
                self.set(constraint, to=constraint.to)
        for unique_id, code in raw_code.items():
            self.set(find_node(self._manifest, unique_id), raw_code=code)

    def hide_selection(self) -> None:
        """Remove the tag once dbt has chosen its nodes, so that the project's own Jinja does not see it."""
        while self._selected:
            node = self._selected.pop()
            _tag_holder(node).tags.remove(SELECTED)
            if "tags" in (flat := self._manifest.flat_graph.get("nodes", {}).get(node.unique_id, {})):
                flat["tags"] = list(node.tags)

    def silence_start_hooks(self) -> None:
        for node in self._manifest.nodes.values():
            if node.resource_type == "operation" and "on-run-start" in node.tags:
                self.set(node, raw_code="")

    def set(self, owner: Any, **attributes: Any) -> None:
        for name, value in attributes.items():
            self._undo.append(partial(setattr, owner, name, getattr(owner, name)))
            setattr(owner, name, value)

    def set_keys(self, config: Any, **values: Any) -> None:
        """Set keys of a node's config, which also holds the keys that only an adapter knows."""
        for key, value in values.items():
            is_set = key in config
            self._undo.append(
                partial(config.__setitem__, key, config[key]) if is_set else partial(config.__delitem__, key)
            )
            config[key] = value

    def undo(self) -> None:
        """Leave the manifest as it was parsed, with nothing compiled."""
        while self._undo:
            self._undo.pop()()
        for node in self._manifest.nodes.values():
            if getattr(node, "compiled", False):
                node.compiled, node.compiled_code = False, None
                node.extra_ctes, node.extra_ctes_injected = [], False


class Entry:
    """One node of the manifest. dbt reads its code and config after it has announced the node as executing."""

    def __init__(self, node: Any, edits: Edits) -> None:
        self._node, self._edits = node, edits
        self.unique_id: str = node.unique_id
        self.name: str = node.name
        self.kind: str = node.resource_type
        self.path: str = node.original_file_path

    @property
    def place(self) -> tuple[str, str, str]:
        """The catalog, the schema and the name of its table."""
        return self._node.database or "", self._node.schema, self._node.identifier

    @property
    def depends_on(self) -> list[str]:
        return list(self._node.depends_on.nodes)

    @property
    def code(self) -> str | None:
        """Its compiled SQL or Python. Setting it changes what dbt runs."""
        return getattr(self._node, "compiled_code", None)

    @code.setter
    def code(self, code: str) -> None:
        self._node.compiled_code = code

    @property
    def replaces_periods(self) -> bool:
        return bool(self.config("materialized") == _WINDOW)

    @property
    def writes_changes(self) -> bool:
        return bool(self.config("materialized") == _CHANGES)

    @property
    def has_users_hooks(self) -> bool:
        """Whether it has other hooks than those that move a transform's watermarks."""
        hooks = (*self._node.config.pre_hook, *self._node.config.post_hook)
        return not all(_WATERMARK_HOOK.fullmatch(hook.sql) for hook in hooks)

    def config(self, key: str) -> Any:
        return self._node.config.get(key)

    def configure(self, **values: Any) -> None:
        self._edits.set_keys(self._node.config, **values)

    def skip(self) -> None:
        """Have dbt report the node as built, and leave its table alone."""
        self.configure(materialized="weir_skip")

    def replace_periods(self, predicate: str) -> None:
        """Have dbt put the query's rows in place of only those rows of its table that meet the predicate."""
        self._edits.set(self._node, meta=self._node.meta | {_WINDOW: predicate})
        self.configure(materialized=_WINDOW)

    def insert_afterwards(self, queries: list[str]) -> None:
        """Have dbt add these queries' rows to the table, in the transaction that writes those of its own."""
        from dbt.artifacts.resources import Hook

        # A hook is a template, so it only names its query.
        self._edits.set(self._node, meta=self._node.meta | {_BATCHES: queries})
        inserts = [
            f"insert into {{{{ this }}}} {{{{ model.meta['{_BATCHES}'][{n}] }}}}" for n in range(len(queries))
        ]
        self._edits.set(self._node.config, post_hook=[Hook(sql) for sql in inserts])

    def write_changes(self) -> None:
        """Have dbt change a transform's table with the macro of its artifact, and not build it anew."""
        self.configure(materialized=_CHANGES)

    def run_after(self, unique_ids: Iterable[str]) -> None:
        self._edits.set(self._node.depends_on, nodes=list(dict.fromkeys([*self.depends_on, *unique_ids])))

    def treat_as_sql(self) -> None:
        self._edits.set(self._node, language="sql")

    def move(self, **place: str) -> None:
        """Point it at another `database`, `schema` or `relation_name`."""
        self._edits.set(self._node, **place)

    @property
    def seed_file(self) -> Path:
        return Path(self._node.root_path, self._node.original_file_path)

    def load_from(self, file: Path) -> None:
        """Have dbt load a seed from another file of the same name."""
        # dbt looks in the project first, so the file is named by a folder that the project does not have.
        relative = Path(file.parent.name, file.name)
        self._edits.set(self._node, root_path=str(file.parents[1]), original_file_path=str(relative))

    @property
    def source_names(self) -> tuple[str, str]:
        """The arguments of the `source()` call that names it."""
        return self._node.source_name, self._node.name

    @property
    def external_location(self) -> str | None:
        """For a source that is read from files: the SQL that dbt writes for it."""
        settings = self._node.meta | self._node.config.extra
        is_read = "external_location" in settings and "plugin" not in settings
        return self._node.relation_name if is_read else None

    def read_from(self, catalog: str, schema: str, name: str) -> None:
        """Have dbt read a source from this table, in place of its files, its plugin or its own database."""

        def plain(settings: dict[str, Any]) -> dict[str, Any]:
            return {k: v for k, v in settings.items() if k not in ("external_location", "plugin")}

        node = self._node
        quoting = replace(node.quoting, database=True, schema=True, identifier=True)
        self._edits.set(node.config, _extra=plain(node.config.extra))
        self._edits.set(
            node, meta=plain(node.meta), database=catalog, schema=schema, identifier=name, quoting=quoting
        )


def find_node(manifest: Any, unique_id: str) -> Any:
    found = manifest.nodes.get(unique_id) or manifest.unit_tests.get(unique_id)
    return found or manifest.sources.get(unique_id) or manifest.functions[unique_id]


def locate_seeds(manifest: Any, folder: Path) -> None:
    """Point the project's seeds at its folder. Partial parsing remembers where they were before it was moved."""
    for node in manifest.nodes.values():
        if node.resource_type == "seed" and node.package_name == manifest.metadata.project_name:
            node.root_path = str(folder)


@contextlib.contextmanager
def discarding_new_nodes(manifest: Any) -> Iterator[None]:
    """Remove afterwards the nodes that dbt adds within the block, as it does for `compile --inline`."""
    before = set(manifest.nodes)
    try:
        yield
    finally:
        for unique_id in manifest.nodes.keys() - before:
            del manifest.nodes[unique_id]


def _tag_holder(node: Any) -> Any:
    return node.config if node.resource_type == "unit_test" else node
