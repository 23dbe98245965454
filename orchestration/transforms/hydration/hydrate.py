"""Hydration: resolve a transform's inputs, compile it, store the artifact, and only then make it current."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace

from orchestration.config.text_files import files_read
from orchestration.core.graph import walk
from orchestration.core.project import Project
from orchestration.core.results import as_json
from orchestration.errors import WeirError, did_you_mean
from orchestration.sql.trees import find_name
from orchestration.transforms.acceptance import not_accepted
from orchestration.transforms.hydration.artifacts import make_artifact
from orchestration.transforms.hydration.schemas import ColumnForecast
from orchestration.transforms.hydration.store import Artifact, TransformState, TransformStore, portable
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.reader_settings import require_landed_alike
from orchestration.transforms.spec.load import Read, Transform, load


class Hydrator:
    """Hydrates the transforms in `due`, and those whose inputs that changes. A failure is kept in its entry."""

    def __init__(
        self, store: TransformStore, project: Project, columns: ColumnForecast, due: Collection[str]
    ) -> None:
        self._store, self._project, self._columns, self._due = store, project, columns, due
        self._workspace = store.workspace
        self._path: list[str] = []
        self._visited: set[str] = set()

    def hydrate(self) -> None:
        with closing(self._columns):
            for entry in self._store.active():
                self._visit(entry)

    def _visit(self, entry: TransformState) -> None:
        """Hydrate it if it is due, after each transform that it reads."""
        if entry.name in self._path:
            cycle = " -> ".join([*self._path[self._path.index(entry.name) :], entry.name])
            raise WeirError(
                f"These transforms read each other: {cycle}.", place=entry.file, fix="Remove one input."
            )
        if entry.name in self._visited:
            return
        self._path.append(entry.name)
        try:
            if entry.name in self._due or self._inputs_changed(entry):
                self._try(entry)
        finally:
            self._path.pop()
        self._visited.add(entry.name)

    def _inputs_changed(self, entry: TransformState) -> bool:
        artifact = self._store.artifact(entry)
        if artifact is None:
            return not set(entry.reads.values()) <= self._project.nodes.keys()
        if not artifact.schemas.keys() <= self._project.nodes.keys():
            return True
        self._visit_upstream(artifact.schemas)
        is_edited = self._store.version(entry) != entry.tried
        known = ((self._columns.known(table), columns) for table, columns in artifact.schemas.items())
        return not is_edited and any(
            now not in (None, was, self._store.as_stored_types(was)) for now, was in known
        )

    def _visit_upstream(self, tables: Collection[str]) -> None:
        """Visit the nearest transforms at or above these tables."""
        nodes = self._project.nodes
        for table in walk(lambda name: () if self._columns.owner(name) else nodes[name].parents, tables):
            if owner := self._columns.owner(table):
                self._visit(owner)

    def _try(self, entry: TransformState) -> None:
        previous = self._store.artifact(entry)
        if previous and not previous.schemas.keys() <= self._project.nodes.keys():
            entry.artifact = None
        entry.reads, entry.schemas, entry.error = {}, {}, None
        with files_read() as read:
            try:
                self._store.make_current(entry, self._compile(entry))
            except WeirError as error:
                entry.error = as_json(error)
        entry.uses = sorted({portable(self._workspace, path) for path in read} - {entry.file})
        entry.tried = self._store.version(entry)

    def _compile(self, entry: TransformState) -> Artifact:
        transform = load(self._workspace.root / entry.file, Catalog(self._workspace.root), entry.file)
        if "generated" in transform.spec.model_fields_set and not transform.spec.acceptance:
            raise not_accepted(entry.name, entry.file)
        transform = replace(transform, name=entry.name)
        reads = {alias: self._node_of(transform, read) for alias, read in transform.reads.items()}
        self._visit_upstream(reads.values())
        entry.reads = reads
        if transform.main:
            require_landed_alike(transform, self._project.nodes[reads[transform.main]])
        for alias, table in reads.items():
            owner = self._columns.owner(table)
            if owner and self._store.artifact(owner) is None:
                raise transform.reads[alias].place.error(
                    f"This reads '{owner.name}', which is not hydrated.", f"Correct {owner.file} first."
                )
            if (columns := self._columns.of(table)) is None:
                raise transform.reads[alias].place.error(
                    f"The columns of '{table}' are not known until it is built.",
                    "Run `weir run`, which builds it and then hydrates this.",
                )
            entry.schemas[table] = columns
        engine, pipeline = self._store.engine, self._project.name
        artifact = make_artifact(self._workspace, engine, transform, reads, entry.schemas, pipeline)
        for model in artifact.models:
            other = self._project.nodes.get(find_name(model, self._project.nodes) or "")
            if other and other.settings.get("transform") != entry.name:
                raise transform.place.error(
                    f"Its table '{model}' is also built by {other.path}.", "Rename one."
                )
        return artifact

    def _node_of(self, transform: Transform, read: Read) -> str:
        """Find the node that an input reads. In OLC's own keys, the last part of a table's name is enough."""
        nodes = {name: node for name, node in self._project.nodes.items() if node.kind != "function"}
        others = [name for name, node in nodes.items() if node.settings.get("transform") != transform.name]
        names = [read.table]
        if read.link or not transform.spec.inputs:
            loose = [read.table.rpartition(".")[2], *([read.link.name] if read.link else [])]
            names += [form for name in loose for form in (name, f"landing.{name}")]
        found = next(filter(None, (find_name(name, others) for name in names)), None)
        if found and nodes[found].has_table:
            return found
        place = read.place.near(read.table)
        if found:
            raise place.error(
                f"The source '{found}' is outside the warehouse.", "Read it through a dbt model."
            )
        entry = self._store.entries.get(read.table)
        if entry and entry.pending:
            raise not_accepted(entry.name, place)
        if entry and entry.name != transform.name:
            state = "is retired" if entry.stage == "retired" else "creates no table"
            raise place.error(
                f"This reads the transform '{entry.name}', which {state}.", "Read something else."
            )
        if not transform.spec.inputs and not read.link:
            raise place.error(
                f"The spec has no `inputs`, and there is no model or landing table named '{read.table}'.",
                "Say what it reads, as `inputs: {orders: landing.orders}`.",
            )
        fix = "Make the file a dbt seed or a landing table of that name." if read.file else None
        raise place.error(
            f"There is no model, transform or source '{read.table}' for it to read.",
            fix or did_you_mean(read.table, others),
        )
