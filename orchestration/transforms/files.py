"""Files as the inputs of a transform, read as landing reads them."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from orchestration.config.yaml import parse_yaml
from orchestration.core.masking import MASK
from orchestration.errors import WeirError, did_you_mean
from orchestration.landing.file_sets import files_of, read_files
from orchestration.landing.files import kind_of
from orchestration.landing.in_place import InPlace
from orchestration.landing.read import FileRows, read_arrow, read_file
from orchestration.landing.spec import EVERY_COLUMN, TableSpec
from orchestration.sql import ident, types
from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.compiler.plan import given_input
from orchestration.transforms.input_types import expected_types
from orchestration.transforms.json_input import properties_as_json
from orchestration.transforms.reader_settings import source_settings
from orchestration.transforms.spec.inputs import FILE_COLUMN
from orchestration.transforms.spec.load import Transform

if TYPE_CHECKING:
    import pyarrow

READ_HINT = "Pass --read {name}={value}."
_HINT_IN_PYTHON = 'Pass read=["{name}={value}"].'
_OUTPUTS = ("accepted", "quarantined", "target", "vault", "watermark")


@dataclass
class OpenFiles:
    schemas: dict[str, Schema] = field(default_factory=dict)
    unreadable: str | None = None
    """To put after FROM: the main input's lines that are not rows, as `_row, raw, reason`."""
    notes: list[str] = field(default_factory=list)
    origin: str | None = None
    """The name of the main input's file."""
    parquet: set[str] = field(default_factory=set)
    """The aliases whose files are Parquet."""
    in_place: dict[str, InPlace] = field(default_factory=dict)
    """With `may_stay`: those of them that another engine can read itself."""


def _files_by_alias(
    transform: Transform, given: Sequence[str], in_memory: Collection[str] = ()
) -> dict[str, Path]:
    """Choose each input's file. `given` has `ALIAS=FILE`, or the main input's file; a link has a default."""
    named: dict[str, Path] = {}
    for item in given:
        alias, equals, file = item.partition("=")
        if not equals or Path(item).exists() or not alias.isidentifier():
            alias, file = transform.main or "", item
        if alias not in transform.reads:
            raise WeirError(
                f"The spec has no input for --input {item}.", fix=did_you_mean(alias, transform.reads)
            )
        if alias in named:
            raise WeirError(
                f"--input is given twice for '{alias}'.", fix="Name the others: --input ALIAS=FILE."
            )
        named[alias] = Path(file)
    files = {}
    for alias, read in transform.reads.items():
        if alias in in_memory:
            continue
        beside_input = _beside(named.get(transform.main or ""), read.link.path if read.link else None)
        found = named.get(alias) or (
            read.file if read.file and read.file.exists() else beside_input or read.file
        )
        if found is None:
            flag = "FILE" if alias == transform.main else f"{alias}=FILE"
            raise read.place.error(f"No file is given for '{alias}'.", f"Pass --input {flag}.")
        files[alias] = found
    return files


def _beside(main: Path | None, path: str | None) -> Path | None:
    return main.parent / path if main and path and (main.parent / path).is_file() else None


def reader_settings(given: Sequence[str]) -> dict[str, Any]:
    settings = {}
    for item in given:
        name, equals, value = item.partition("=")
        if not equals:
            raise WeirError(f"--read {item} is not NAME=VALUE.", fix="Write it as --read date_order=dmy.")
        is_structured = len(value) > 1 or value.isdigit()
        settings[name] = parse_yaml(value, f"--read {name}")[0] if is_structured else value
    return settings


def open_files(
    stack: ExitStack,
    connection: duckdb.DuckDBPyConnection,
    transform: Transform,
    inputs: Sequence[str],
    read: Sequence[str],
    out: Path | None,
    tables: "Mapping[str, pyarrow.Table] | None" = None,
    *,
    may_stay: bool = False,
) -> OpenFiles:
    """Make a view of each file, given as `--input` and `--read`. They stay valid until `stack` closes.

    `tables` has the inputs that are in memory, by alias.
    """
    tables = tables or {}
    files, settings = _files_by_alias(transform, inputs, tables), reader_settings(read)
    opened = OpenFiles(origin=files[transform.main].name if transform.main in files else None)

    def add(alias: str, rows: FileRows, place: object, *, keeps_file: bool = False) -> None:
        columns = {name: type_ for name, type_ in rows.columns.items() if name not in rows.missing}
        if not columns:
            raise WeirError("The file has no columns.", place=place, fix="Check that it is the right file.")
        if rows.rejected and alias != transform.main:
            [(row, reason)] = connection.execute(
                f"select _row, reason from {rows.rejected} limit 1"
            ).fetchall()
            raise WeirError(
                f"Row {row} of '{alias}' can't be read: {reason}", place=place, fix="Correct the row."
            )
        if keeps_file:
            columns[FILE_COLUMN] = types.TEXT
        listed = ", ".join(map(ident, columns))
        connection.execute(f"create view {ident(given_input(alias))} as select {listed} from {rows.relation}")
        opened.schemas[alias] = columns
        opened.unreadable = opened.unreadable or rows.rejected
        opened.notes += [f"{place}: {note}" for note in rows.notes]

    for alias in transform.reads:
        if alias in tables:
            spec = _table_spec(transform, alias, [Path("frame.parquet")], settings)
            add(alias, read_arrow(connection, tables[alias], spec, setting_hint=_HINT_IN_PYTHON), alias)
            continue
        several = files_of(path := files[alias])
        paths = list(several.values()) if several else [path]
        if several and out:
            _refuse_own_output(paths, out)
        spec = _table_spec(transform, alias, paths, settings)
        rows = stack.enter_context(
            read_files(connection, several, spec, setting_hint=READ_HINT, may_stay=may_stay)
            if several
            else read_file(connection, path, spec, setting_hint=READ_HINT, may_stay=may_stay)
        )
        opened.parquet |= {alias} if all(".parquet" in path.suffixes for path in paths) else set()
        opened.in_place |= {alias: rows.in_place} if rows.in_place else {}
        watermark = transform.reads[alias].watermark
        add(alias, rows, path, keeps_file=bool(several and watermark and watermark.cursor == FILE_COLUMN))
    if any(item.field.mask for item in transform.fields):
        names = {name for columns in opened.schemas.values() for name in columns}
        opened.notes = [_without_values(note, names) for note in opened.notes]
    return opened


def _refuse_own_output(paths: list[Path], out: Path) -> None:
    for path in paths:
        if any(
            table.suffix == ".parquet" and table.stem in _OUTPUTS and table.parent.resolve() == out.resolve()
            for table in (path, path.parent)
        ):
            raise WeirError(
                "An earlier run's output is among the files to read, so its rows would be counted twice.",
                place=path,
                fix="Name a folder outside the input with --out.",
            )


def _without_values(note: str, names: set[str]) -> str:
    """Hide what a reader's note quotes, from the first quotation that is no column's name to the last."""
    for quoted in re.finditer(r"(?<!\w)(['\"])(.*?)\1", note, re.DOTALL):
        if quoted[2] not in names:
            end = max(found.end() for found in re.finditer(r"['\"](?!\w)|^", note))
            return f"{note[: quoted.start()]}{MASK}{note[max(end, quoted.end()) :]}"
    return note


def untype_empty_columns(connection: duckdb.DuckDBPyConnection, opened: OpenFiles) -> bool:
    """Give each column with no values the type of NULL, which any step takes. Returns whether there was one."""
    found = False
    for alias, columns in opened.schemas.items():
        view, texts = given_input(alias), [name for name, type_ in columns.items() if type_ == types.TEXT]
        counts = ", ".join(f"count({ident(name)})" for name in texts)
        [filled] = connection.execute(f"select {counts} from {ident(view)}").fetchall() if texts else [()]
        if empty := [name for name, count in zip(texts, filled, strict=True) if not count]:
            found, typed = True, ident(f"typed_{view}")
            nulls = ", ".join(f"null as {ident(name)}" for name in empty)
            connection.execute(f"alter view {ident(view)} rename to {typed}")
            connection.execute(f"create view {ident(view)} as select * replace ({nulls}) from {typed}")
            columns.update(dict.fromkeys(empty, '"NULL"'))
    return found


def _table_spec(transform: Transform, alias: str, paths: list[Path], settings: dict[str, Any]) -> TableSpec:
    """Tell the reader what the spec knows of an input. Text is declared, so that it is never read as a number."""
    fields = [item.field for item in transform.fields]
    expected = expected_types(transform) if alias == transform.main else {}
    texts = [field.name for field in fields if types.NAMES.get(field.type.lower()) == types.TEXT]
    texts += [
        name for name, found in expected.items() if found.type == types.TEXT and not find_name(name, texts)
    ]
    own = (source_settings(transform) if alias == transform.main else {}) | settings
    kinds = {kind_of(path, has_positions="positions" in own) for path in paths}
    is_text_file = alias == transform.main and kinds != {"parquet"}
    columns: dict[str, str | None] = dict.fromkeys(texts if is_text_file else (), types.TEXT)
    if alias == transform.main and settings.keys() <= {"encoding"} and kinds <= {"json", "jsonl"}:
        columns |= properties_as_json(transform)
    spec = TableSpec.from_source(alias, columns, own, "--read")
    # A restricted field may be made from any column.
    restricted = (EVERY_COLUMN,) if any(field.is_restricted for field in fields) else spec.restricted
    return replace(spec, expected=expected, restricted=restricted)
