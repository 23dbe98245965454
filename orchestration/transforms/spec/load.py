"""Reads a spec file into a `Transform`: validated, with each step's pattern and parameters."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from orchestration.config.text_files import read_text
from orchestration.config.yaml import Place, parse_yaml
from orchestration.errors import did_you_mean
from orchestration.landing.spec import BOOKKEEPING
from orchestration.transforms.json_schema.row_schema import RowSchema, read_schema
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.definition import Parameters, Pattern
from orchestration.transforms.spec.base import Keys, validate
from orchestration.transforms.spec.contract import require_valid_contract
from orchestration.transforms.spec.fields import TargetField, target_fields
from orchestration.transforms.spec.inputs import FILE_COLUMN, Increment, Link, Watermark
from orchestration.transforms.spec.model import Spec
from orchestration.transforms.spec.quality import Phase


class StepKeys(Keys):
    """What may stand beside a step's pattern."""

    phase: Phase = "post"
    version: int | None = None
    description: str | None = None


@dataclass(frozen=True)
class Use:
    pattern: Pattern
    params: Parameters
    phase: Phase
    place: Place


@dataclass(frozen=True)
class Read:
    """A table that the transform reads."""

    table: str
    """In a workspace: a model, a transform or `source.table`."""
    place: Place
    file: Path | None = None
    watermark: Watermark | None = None
    link: Link | None = None


@dataclass(frozen=True)
class Transform:
    name: str
    spec: Spec
    place: Place
    folder: Path
    catalog: Catalog
    steps: list[Use]
    fields: list[TargetField]
    reads: dict[str, Read]
    main: str | None
    """The alias of the input whose rows enter the first step."""
    schema: RowSchema | None = None

    @property
    def masks(self) -> dict[str, str]:
        """All that decides each masked field's values, by its name in lower case."""
        return {item.field.name.lower(): item.field.mask_in_full for item in self.fields if item.field.mask}

    @property
    def required_fields(self) -> list[str]:
        return [item.field.name for item in self.fields if item.field.required]

    @property
    def policy_place(self) -> Place:
        return (self.place / "server" if self.spec.server_policy else self.place) / "schema_policy"


def stem(path: str | Path) -> str:
    """Return a file's name up to its first dot: `orders` for `data/orders.olc.yaml`."""
    return PurePosixPath(path).name.partition(".")[0]


def load(path: Path, catalog: Catalog, shown: str | None = None) -> Transform:
    shown = shown or str(path)
    return from_document(*parse_yaml(read_text(path, shown), shown), path, catalog)


def from_document(data: Any, place: Place, path: Path, catalog: Catalog) -> Transform:
    if not isinstance(data, dict) or not data:
        raise place.error(
            "This is not a spec: it is empty, or not a mapping of keys to values.",
            "Give it keys such as `inputs`, `transformations` and `model`.",
        )
    spec = validate(Spec, data, place)
    require_valid_contract(spec, place)
    _require_valid_loading(spec, place)
    name = spec.name or spec.info.table_name or stem(path)
    steps = [
        _use(step, place / "transformations" / i, catalog) for i, step in enumerate(spec.transformations)
    ]
    if spec.external_logic:
        steps.insert(0, _use({"external_logic": spec.external_logic}, place, catalog))
    for use in steps[:-1]:
        if use.pattern.history:
            raise use.place.error(f"`{use.pattern.id}` writes the table.", "Make it the last step.")
    steps.sort(key=lambda use: use.phase == "post" or use.pattern.history)
    reads = _inputs(spec, place, name, needs_one=not steps or steps[0].pattern.reads_source)
    main = next(iter(reads), None)
    for index, link in enumerate(spec.links):
        _add(reads, link.name, _link(link, place / "links" / index, path.parent))
    file = spec.model.json_schema
    schema = read_schema(_beside(path, file), place / "model" / "json_schema") if file else None
    fields = target_fields(spec.model, place / "model", schema)
    return Transform(name, spec, place, path.parent, catalog, steps, fields, reads, main, schema)


def _beside(spec: Path, written: str) -> Path:
    """Find a file that a spec names. A first spec's folder is not there yet, and `..` must still lead out of it."""
    path = spec.parent / written
    return path if spec.parent.is_dir() else path.parent.resolve() / path.name


def _use(step: dict[str, Any], place: Place, catalog: Catalog) -> Use:
    beside = StepKeys.model_fields
    ids = [key for key in step if key not in beside]
    for key in ids:
        if key not in catalog.ids:
            raise (place / key).error(f"Unknown op '{key}'.", did_you_mean(key, [*catalog.ids, *beside]))
    ids = [key for key in ids if step[key] is not None] or ids
    if not ids:
        raise place.error("This step has no op.", "Give it one, as `derive:`. `weir patterns` lists them.")
    if len(ids) > 1:
        raise (place / ids[1]).error(
            f"This step has {len(ids)} ops: {', '.join(ids)}.", f"Start a new step with `- {ids[1]}:`."
        )
    keys = validate(StepKeys, {key: step[key] for key in step if key in beside}, place)
    pattern = catalog.get(ids[0], keys.version, place / "version")
    given = {} if step[pattern.id] is None else step[pattern.id]
    if pattern.shorthand and not isinstance(given, dict):
        given = {pattern.shorthand: given}
    return Use(pattern, validate(pattern.params, given, place / pattern.id), keys.phase, place / pattern.id)


def _inputs(spec: Spec, place: Place, name: str, *, needs_one: bool) -> dict[str, Read]:
    reads: dict[str, Read] = {}
    for alias, item in spec.inputs.items():
        _add(
            reads, alias, Read(item.ref or item.source or "", place / "inputs" / alias, None, item.watermark)
        )
    if reads and spec.source:
        raise (place / "source").error("The spec has both `inputs` and `source`.", "Keep `inputs`.")
    if not reads and needs_one:
        path = spec.source.path if spec.source else None
        table = table_in(path) if path else spec.dataset if spec.dataset != "source" else None
        reads["source"] = Read(table or name, place / "source", watermark=_increment(spec))
    return reads


def _increment(spec: Spec) -> Increment | None:
    if not (spec.source and spec.is_incremental):
        return None
    # A merge takes a corrected file's rows in place of the old ones. An append could only add them.
    reads_late = spec.source.lookback or (not spec.source.cursor and spec.strategy != "append")
    return Increment(
        cursor=spec.source.cursor or FILE_COLUMN,
        late_rows="read" if reads_late else "report",
        unread=[name for name in BOOKKEEPING if not spec.names(name)],
    )


def _require_valid_loading(spec: Spec, place: Place) -> None:
    settings, at = spec.materialization, place / "materialization"
    is_feed = spec.source is not None and spec.source.cdc_op_field is not None
    if is_feed and spec.strategy != "merge":
        raise (at / "strategy").error(
            f"A change feed is merged, and the strategy is {spec.strategy}.", "Use `strategy: merge`."
        )
    if spec.is_incremental and spec.strategy in ("table", "view"):
        raise (at / "strategy").error(
            f"The source is read incrementally, so `{settings.strategy}` would keep the newest rows alone.",
            "Use the strategy append, merge or scd2, or `load_mode: full`.",
        )
    if settings.soft_delete_columns and not (is_feed and settings.soft_delete_column):
        raise at.near(settings.soft_delete_columns[0]).error(
            f"Nothing would fill '{settings.soft_delete_columns[0]}'.",
            "A soft delete needs `soft_delete_column`, and `cdc_op_field` in `source`.",
        )


def table_in(path: str) -> str:
    """Return the table that a path names: `landing.orders` for `landing/orders/*.csv`."""
    if path.startswith("table:"):
        return path.removeprefix("table:")
    parts = [part for part in PurePosixPath(path).parts if not re.search(r"[*?{]", part)]
    if "landing" in parts[:-1]:
        return f"landing.{stem(parts[parts.index('landing') + 1])}"
    return stem(parts[-1]) if len(parts) > 1 else path if parts else ""


def _link(link: Link, place: Place, folder: Path) -> Read:
    if not link.path and not link.table:
        raise place.error(f"The link '{link.name}' says neither `path` nor `table`.", "Give it one.")
    file = folder / link.path if link.path and not link.path.startswith("table:") else None
    return Read(link.table or table_in(link.path or ""), place, file, link=link)


def _add(reads: dict[str, Read], alias: str, read: Read) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", alias, re.ASCII):
        raise read.place.error(f"'{alias}' can't name an input or link.", "Use letters, digits and _.")
    if alias.lower() in map(str.lower, reads) or (reads and alias.lower() == "source"):
        raise read.place.error(f"The name '{alias}' is taken.", "Give this input or link another.")
    reads[alias] = read
