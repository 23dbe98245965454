"""The part of the Python API that needs no workspace: the pattern library, and transforms run on files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result, Results
from orchestration.errors import UsageError
from orchestration.runs.calls import Progress, exclusive, listed

if TYPE_CHECKING:
    from orchestration.runs.apply import Applied
    from orchestration.runs.frames.result import AppliedFrames, Frame
    from orchestration.runs.transforms.suggest.drafting import Sources
    from orchestration.runs.transforms.suggest.results import InputFields, MappedDraft, SuggestedDraft
    from orchestration.transforms.library.catalog import Catalog
    from orchestration.transforms.library.definition import Output, Pattern
    from orchestration.transforms.suggest.mappings import FieldMapping, Join

Files = str | Path | Iterable[str | Path] | Mapping[str, str | Path] | None
ReaderSettings = Iterable[str] | Mapping[str, object] | None
Joins = Iterable["Join | Mapping[str, Any] | str"]


@dataclass
class PatternInfo(Result):
    """One pattern of the library."""

    id: str
    family: str
    version: int
    runtime: str
    engines: list[str]
    summary: str
    params: dict[str, dict[str, Any]]
    output: Output
    runs_on: str
    """Its engines, with a note where rows must be copied out of one."""


@dataclass
class PatternTest(Result):
    """What came of one pattern's examples."""

    id: str
    passed: bool
    problems: list[str]


class Library:
    """weir's patterns, and the transforms that use them. A `Workspace` is a `Library` with its own patterns too."""

    @exclusive()
    def apply(
        self,
        spec: str | Path,
        inputs: Files,
        out: str | Path,
        *,
        read: ReaderSettings = None,
        allow_external_logic: bool = False,
        engine: str = "duckdb",
        master: str | None = None,
    ) -> Applied:
        """Run one transform or contract on files, and write its Parquet files into the folder `out`.

        `inputs` is the main input's file, or files by alias. `read` has settings of landing's reader.
        `allow_external_logic` lets a contract run the Python script that it names.
        `engine` is `duckdb` or `spark`, and `master` is Spark's master or a Spark Connect URL.
        """
        from orchestration.runs.apply import apply
        from orchestration.transforms.spec.load import load

        transform = load(Path(spec), self._catalog())
        return apply(
            transform,
            listed(inputs),
            Path(out),
            listed(read),
            allow_external_logic=allow_external_logic,
            engine=engine,
            master=master,
        )

    @exclusive()
    def apply_frame(
        self,
        spec: str | Path,
        frame: Frame | Mapping[str, Frame | str | Path],
        *,
        previous: Any = None,
        read: ReaderSettings = None,
        allow_external_logic: bool = False,
    ) -> AppliedFrames[Frame]:
        """Run one transform or contract on a [data frame](frames.md), and return frames of the same kind.

        `orchestration.apply` is this method. `frame` is the main input, or the inputs by alias. `previous` is the
        last call's result, for a spec that keeps a history. A Spark frame stays in Spark. The others run on DuckDB.
        """
        from orchestration.runs.frames.apply import apply_frames
        from orchestration.transforms.spec.load import load

        if not isinstance(spec, str | os.PathLike):
            fix = "Give the path of a YAML file, and then the frame."
            raise UsageError(f"This is a {type(spec).__name__}, and not a path.", place="spec", fix=fix)
        transform = load(Path(spec), self._catalog())
        return apply_frames(
            transform, frame, previous, listed(read), allow_external_logic=allow_external_logic
        )

    @exclusive()
    def apply_sql(
        self,
        spec: str | Path,
        inputs: Files,
        *,
        read: ReaderSettings = None,
        engine: str = "duckdb",
        master: str | None = None,
    ) -> dict[str, str]:
        """Return the query of each table that `apply` would write, and run nothing."""
        from orchestration.runs.apply import queries_for_files
        from orchestration.transforms.spec.load import load

        return queries_for_files(
            load(Path(spec), self._catalog()), listed(inputs), listed(read), engine, master
        )

    @exclusive()
    def input_fields(
        self, inputs: Files, *, joins: Joins = (), read: ReaderSettings = None, confined: bool = False
    ) -> InputFields:
        """List the fields of some tables or files, once joined, with sample values. Restricted ones are masked."""
        from orchestration.runs.transforms.suggest.drafting import input_fields

        return input_fields(self._sources(inputs, joins, read, confined))

    @exclusive()
    def suggest_mappings(
        self,
        inputs: Files,
        target: str | Path,
        *,
        joins: Joins = (),
        read: ReaderSettings = None,
        name: str | None = None,
        tenant: str | None = None,
        model: str | None = None,
        out: str | Path | None = None,
        overwrite: bool = False,
        confined: bool = False,
        progress: Progress | None = None,
    ) -> SuggestedDraft:
        """Suggest a mapping for each field of a target, and try the draft spec on sample rows.

        `inputs` are files or, in a workspace, published tables. `target` is a JSON Schema, a contract or a file of
        example rows. `model` is an embedding model's name or folder, or `none`. `out` is a file for the spec.
        With `confined`, every file must be inside the workspace, and SQL can read only the inputs.
        """
        from orchestration.runs.transforms.suggest.drafting import Destination, suggest

        to = Destination(Path(target), name, tenant, Path(out) if out else None, overwrite)
        return suggest(
            self._sources(inputs, joins, read, confined),
            to,
            self._catalog(),
            model,
            progress or (lambda _: None),
        )

    @exclusive()
    def draft_mappings(
        self,
        inputs: Files,
        target: str | Path,
        mappings: Iterable[FieldMapping | Mapping[str, Any]],
        *,
        joins: Joins = (),
        read: ReaderSettings = None,
        name: str | None = None,
        tenant: str | None = None,
        out: str | Path | None = None,
        overwrite: bool = False,
        confined: bool = False,
    ) -> MappedDraft:
        """Make a draft spec of these mappings, such as suggested ones that a person has corrected, and try it."""
        from orchestration.runs.transforms.suggest.drafting import Destination, draft

        to = Destination(Path(target), name, tenant, Path(out) if out else None, overwrite)
        return draft(self._sources(inputs, joins, read, confined), to, self._catalog(), list(mappings))

    def _sources(self, inputs: Files, joins: Joins, read: ReaderSettings, confined: bool) -> Sources:
        from orchestration.runs.transforms.suggest.drafting import Sources

        workspace = self if isinstance(self, WorkspaceFolder) else None
        joins = [joins] if isinstance(joins, str) else list(joins)
        return Sources(workspace, listed(inputs), joins, listed(read), confined)

    @exclusive()
    def patterns(self, id: str | None = None) -> Results[PatternInfo]:
        """List the patterns that a transform's steps can use, or only this one."""
        from orchestration.transforms.library.reference import engines, parameters

        return Results(
            PatternInfo(
                p.id,
                p.family,
                p.version,
                p.runtime,
                list(p.engines),
                p.summary,
                parameters(p),
                p.output,
                engines(p),
            )
            for p in _chosen(self._catalog(), id)
        )

    @exclusive()
    def test_patterns(self, id: str | None = None) -> Results[PatternTest]:
        """Run the examples of every pattern, or of this one."""
        from orchestration.runners.steps import run_step
        from orchestration.transforms.library.examples import try_pattern

        catalog = self._catalog()
        problems = {pattern.id: try_pattern(pattern, catalog, run_step) for pattern in _chosen(catalog, id)}
        return Results(PatternTest(name, not found, found) for name, found in problems.items())

    @exclusive()
    def pattern_reference(self, id: str | None = None) -> str:
        """Return the reference of all patterns, or one pattern's section, as Markdown."""
        from orchestration.transforms.library import reference

        return reference.section(self._catalog().get(id)) if id else reference.page(self._catalog())

    @exclusive()
    def spec_schema(self) -> dict[str, Any]:
        """Return the JSON Schema of a transform's spec."""
        from orchestration.transforms.spec.json_schema import spec_schema

        return spec_schema(self._catalog())

    def _catalog(self) -> Catalog:
        from orchestration.transforms.library.catalog import Catalog

        return Catalog(getattr(self, "root", None))


def _chosen(catalog: Catalog, id_: str | None) -> Iterable[Pattern]:
    return [catalog.get(id_)] if id_ else catalog.all()
