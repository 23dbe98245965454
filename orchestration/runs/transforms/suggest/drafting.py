"""The three calls behind `weir transform suggest`: list the inputs' fields, suggest mappings, and make a draft."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pydantic

from orchestration.config.text_files import before_reading
from orchestration.config.yaml import Place, dump_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.json_values import jsonable
from orchestration.core.masking import MASK
from orchestration.core.storage import write_atomically
from orchestration.errors import UsageError, WeirError
from orchestration.landing.file_sets import files_of
from orchestration.runs.calls import Progress
from orchestration.runs.transforms.suggest.inputs import Input, InputReader, as_identifier
from orchestration.runs.transforms.suggest.results import (
    InputField,
    InputFields,
    MappedDraft,
    SuggestedDraft,
    TargetField,
)
from orchestration.runs.transforms.suggest.trial import try_draft
from orchestration.transforms.confinement import Allowed
from orchestration.transforms.confinement.paths import require_inside
from orchestration.transforms.files import reader_settings
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.load import stem
from orchestration.transforms.suggest.conversions import Converter, read
from orchestration.transforms.suggest.draft import completed, document
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.joins import Joined, join_inputs
from orchestration.transforms.suggest.mappings import FieldMapping, Join
from orchestration.transforms.suggest.matching.embedding import DEFAULT_MODEL, NO_MODEL, Encoder, load_encoder
from orchestration.transforms.suggest.propose import propose
from orchestration.transforms.suggest.targets import Target, read_target

if TYPE_CHECKING:
    from orchestration.runs.transforms.suggest.workspace_files import WorkspaceFiles

T = TypeVar("T")
_SAMPLES = 5
_ALONE = "Names and values alone were compared, with no embedding model."


@dataclass(frozen=True)
class Sources:
    """The inputs, as they were asked for."""

    workspace: WorkspaceFolder | None
    inputs: Sequence[str]
    joins: Sequence[Join | Mapping[str, Any] | str]
    read: Sequence[str]
    confined: bool = False

    @property
    def allowed(self) -> Allowed | None:
        return Allowed(self.workspace.root if self.workspace else None) if self.confined else None

    def require_allowed(self, path: Path) -> None:
        if self.allowed:
            require_inside(path, self.allowed.root, Place(str(path)))
            self._files.require_readable(path)

    @cached_property
    def _files(self) -> "WorkspaceFiles":
        from orchestration.runs.session import Session
        from orchestration.runs.transforms.suggest.workspace_files import WorkspaceFiles

        assert self.workspace
        return WorkspaceFiles(Session.as_published(self.workspace))

    @contextmanager
    def opened(self, target: Target | None = None) -> Iterator[tuple[dict[str, Input], Joined]]:
        joins = [
            _as(Join, _parsed_join(each) if isinstance(each, str) else each, "joins") for each in self.joins
        ]
        is_private = target is not None and any(each.restricted for each in target.fields)
        with tempfile.TemporaryDirectory(prefix="weir-") as scratch:
            reader = InputReader(
                self.workspace, reader_settings(self.read), Path(scratch), self.require_allowed, is_private
            )
            inputs = reader.read(self.inputs)
            if target and target.examples_file:
                target.fields = reader.classified(target.examples_file, target.fields)
            joined = join_inputs({alias: each.sample for alias, each in inputs.items()}, joins)
            joined.notes[:0] = [note for each in inputs.values() for note in each.sample.notes]
            yield inputs, joined


@dataclass(frozen=True)
class Destination:
    """The target, and what the draft is called and where it is written."""

    target: Path
    name: str | None
    tenant: str | None
    out: Path | None
    overwrite: bool


def input_fields(sources: Sources) -> InputFields:
    with sources.opened() as (inputs, joined):
        fields = [
            InputField(f.name, f.table, f.type.lower(), f.description, f.restricted, _samples(f), read(f).sql)
            for f in joined.fields
        ]
    return InputFields(
        {alias: each.given for alias, each in inputs.items()}, joined.joins, fields, joined.notes
    )


def suggest(
    sources: Sources, to: Destination, catalog: Catalog, model: str | None, progress: Progress
) -> SuggestedDraft:
    target = _target(to, catalog, sources)
    with sources.opened(target) as (inputs, joined):
        used, encoder, notes = _encoder(model, progress)
        joined.notes[:0] = notes
        converter = Converter(joined.fields, target.fields, target.kind == "examples", encoder)
        mappings, others = propose(converter, has_tenant=to.tenant is not None)
        made = _drafted(inputs, joined, target, mappings, sources, to, catalog)
    fields = [
        TargetField(
            f.name, f.type.lower(), f.description, f.required, [*f.options], _samples(f), others[f.name]
        )
        for f in target.fields
    ]
    return SuggestedDraft(**vars(made), fields=fields, model=used)


def draft(
    sources: Sources, to: Destination, catalog: Catalog, mappings: Sequence[FieldMapping | Mapping[str, Any]]
) -> MappedDraft:
    given, target = [_as(FieldMapping, each, "mappings") for each in mappings], _target(to, catalog, sources)
    with sources.opened(target) as (inputs, joined):
        converter = Converter(joined.fields, target.fields, target.kind == "examples")
        return _drafted(inputs, joined, target, completed(given, converter), sources, to, catalog)


def _target(to: Destination, catalog: Catalog, sources: Sources) -> Target:
    for path in filter(None, (to.target, to.out)):
        sources.require_allowed(path)
    if to.out and (to.out.is_dir() or (to.out.exists() and not to.overwrite)):
        raise WeirError("This is already there.", place=to.out, fix="Name another file, or pass --overwrite.")
    if to.out and to.out.suffix.lower() not in (".yaml", ".yml"):
        raise UsageError("A spec is a YAML file.", place=to.out, fix="End its name with .yaml.")
    if to.out and to.out.resolve() == to.target.resolve():
        raise UsageError("The draft would replace its own target.", place=to.out, fix="Name another file.")
    for path in (files_of(to.target) or {}).values():
        sources.require_allowed(path)
    with before_reading(sources.require_allowed):
        return read_target(to.target, catalog)


def _drafted(
    inputs: dict[str, Input],
    joined: Joined,
    target: Target,
    mappings: list[FieldMapping],
    sources: Sources,
    to: Destination,
    catalog: Catalog,
) -> MappedDraft:
    name = to.name or as_identifier(stem(to.out or to.target))
    if not (to.name or to.out) and name in (each.table for each in inputs.values()):
        name += "_mapped"
    path = (
        to.out
        or (sources.workspace.project_dir / "transforms" if sources.workspace else Path()) / f"{name}.yaml"
    )
    head = {
        "name": name,
        "stage": "draft",
        "tenant": to.tenant,
        "inputs": {alias: each.table for alias, each in inputs.items()},
        "transformations": joined.steps,
    }
    head = {key: value for key, value in head.items() if value}
    spec = document(head, joined.columns, target, mappings, path.parent)
    files = {alias: each.file for alias, each in inputs.items()}
    restricted = {each.root or each.path[0] for each in joined.fields if each.restricted}

    def tried(spec: dict[str, Any]) -> MappedDraft:
        text = dump_yaml(spec)
        trial, notes = try_draft(text, path, catalog, files, sources.read, restricted, sources.allowed)
        mapped = {mapping.target for mapping in mappings}
        unmapped = [each.name for each in target.fields if each.name not in mapped]
        return MappedDraft(name, mappings, unmapped, joined.joins, trial, text, None, joined.notes + notes)

    made = tried(spec)
    if (error := made.trial.error) and spec.pop("quality", None) and not (without := tried(spec)).trial.error:
        made = without
        made.notes.append(
            f"The contract's `quality` rules are left out, as they need more than its fields: {error.cause}"
        )
    if to.out and not (made.trial.error and to.out.exists()):
        to.out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(to.out, made.spec)
        made.file = str(to.out)
    elif to.out:
        made.notes.append(f"{to.out} is left as it was, as the draft does not run.")
    return made


def _encoder(model: str | None, progress: Progress) -> tuple[str | None, Encoder | None, list[str]]:
    """A model that was asked for must load. The default may be absent."""
    chosen = model or os.environ.get("WEIR_EMBEDDING_MODEL")
    if chosen == NO_MODEL:
        return None, None, [_ALONE]
    try:
        return chosen or DEFAULT_MODEL, load_encoder(chosen or DEFAULT_MODEL, progress), []
    except WeirError as error:
        if chosen:
            raise
        return None, None, [f"{_ALONE} {error.cause} {error.fix}"]


def _samples(field: Field) -> list[Any]:
    distinct = {repr(value): value for value in field.values[:500] if value is not None}
    if field.restricted:
        return [MASK] if distinct else []
    return [jsonable(value) for value in list(distinct.values())[:_SAMPLES]]


def _parsed_join(text: str) -> Join:
    found = re.fullmatch(r"(\w+):(?:(left|inner):)?(.+)", text)
    if not found:
        raise UsageError(
            f"'{text}' is not ALIAS:COLUMN=ITS_COLUMN.",
            place="--join",
            fix="Write it as customers:customer_id=id.",
        )
    pairs = [pair.partition("=") for pair in found[3].split(",")]
    on, key = [a.strip() for a, _, _ in pairs], [(b or a).strip() for a, _, b in pairs]
    return Join(found[1], on, key, "inner" if found[2] == "inner" else "left")


def _as(type_: type[T], given: T | Mapping[str, Any], place: str) -> T:
    try:
        return pydantic.TypeAdapter(type_).validate_python(given)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, (place, *first["loc"])))
        raise UsageError(f"{first['msg']}.", place=where, fix="Correct it.") from None
