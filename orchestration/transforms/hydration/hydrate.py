"""Hydration: resolve a transform's inputs, compile it, store the artifact, and only then make it current."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestration.core.project import Project
from orchestration.errors import WeirError, did_you_mean
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.hydration.artifacts import make_artifact
from orchestration.transforms.hydration.layout import lay_out, wanted_files
from orchestration.transforms.hydration.schemas import Schemas
from orchestration.transforms.hydration.store import Artifact, TransformState, TransformStore, portable
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.document import files_read
from orchestration.transforms.spec.load import Read, Transform, load

if TYPE_CHECKING:
    from orchestration.runs.session import Session


def hydrate(
    session: "Session", store: TransformStore, names: Collection[str], observed: Mapping[str, Schema]
) -> None:
    """Try each of these, and the transforms whose inputs that changes. A failure is kept in its entry.

    `observed` has the columns that tables turned out to have, which count for more than any forecast.
    """
    try:
        project = _read_project(session, store)
        hydrator = _Hydrator(session, store, project, set(names), observed)
        with closing(hydrator.schemas):
            for entry in store.active():
                hydrator.visit(entry)
    finally:
        lay_out(store, wanted_files(store))


def _read_project(session: "Session", store: TransformStore) -> Project:
    lay_out(store, wanted_files(store))
    try:
        return session.new_loader().project
    except WeirError:
        # An artifact may read a model that has gone, which is just what this hydration may be mending.
        lay_out(store, wanted_files(store, detached=True))
        return session.new_loader().project


class _Hydrator:
    def __init__(
        self,
        session: "Session",
        store: TransformStore,
        project: Project,
        due: set[str],
        observed: Mapping[str, Schema],
    ) -> None:
        self._store, self._project, self._due, self._observed = store, project, due, observed
        self._workspace = session.workspace
        self._path: list[str] = []
        self._visited: set[str] = set()
        self.schemas = Schemas(session, project, self._known, store.held)

    def visit(self, entry: TransformState) -> None:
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
            entry.artifact = None
            return True
        self._visit_upstream(artifact.schemas)
        is_edited = self._store.version(entry) != entry.tried
        known = ((self._known(table), columns) for table, columns in artifact.schemas.items())
        return not is_edited and any(now not in (None, was, self._store.held(was)) for now, was in known)

    def _visit_upstream(self, tables: Collection[str]) -> None:
        pending, seen = list(tables), set(tables)
        while pending:
            node = self._project.nodes[pending.pop()]
            if owner := self._owner(node.name):
                self.visit(owner)
                continue
            pending += set(node.parents) - seen
            seen.update(node.parents)

    def _owner(self, table: str) -> TransformState | None:
        return self._store.entries.get(self._project.nodes[table].settings.get("transform", ""))

    def _known(self, table: str) -> Schema | None:
        owner = self._owner(table)
        artifact = self._store.artifact(owner) if owner else None
        observed, declared = self._observed.get(table), artifact.models.get(table) if artifact else None
        return declared if declared and observed in (None, self._store.held(declared)) else observed

    def _try(self, entry: TransformState) -> None:
        previous = self._store.artifact(entry)
        if previous and not previous.schemas.keys() <= self._project.nodes.keys():
            entry.artifact = None
        entry.reads, entry.schemas, entry.error = {}, {}, None
        with files_read() as read:
            try:
                self._store.make_current(entry, self._compile(entry))
            except WeirError as error:
                entry.error = {"cause": error.cause, "place": error.place, "fix": error.fix}
        entry.uses = sorted({portable(self._workspace, path) for path in read} - {entry.file})
        entry.tried = self._store.version(entry)

    def _compile(self, entry: TransformState) -> Artifact:
        transform = load(self._workspace.root / entry.file, Catalog(self._workspace.root), entry.file)
        transform = replace(transform, name=entry.name)
        reads = {alias: self._node_of(transform, read) for alias, read in transform.reads.items()}
        self._visit_upstream(reads.values())
        entry.reads = reads
        for alias, table in reads.items():
            owner = self._owner(table)
            if owner and self._store.artifact(owner) is None:
                raise transform.reads[alias].place.error(
                    f"This reads '{owner.name}', which is not hydrated.", f"Correct {owner.file} first."
                )
            if (columns := self.schemas.of(table)) is None:
                raise transform.reads[alias].place.error(
                    f"The columns of '{table}' are not known until it is built.",
                    "Run `weir run`, which builds it and then hydrates this.",
                )
            entry.schemas[table] = columns
        artifact = make_artifact(self._store, transform, reads, entry.schemas, self._project.name)
        for model in artifact.models:
            other = self._project.nodes.get(find_name(model, self._project.nodes) or "")
            if other and other.settings.get("transform") != entry.name:
                raise transform.place.error(
                    f"Its table '{model}' is also built by {other.path}.", "Rename one."
                )
        return artifact

    def _node_of(self, transform: Transform, read: Read) -> str:
        """OLC names a table loosely, so there its last part is enough, for a model or a landing table."""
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
