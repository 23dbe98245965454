"""Read a folder, or the files that a pattern matches, as one table, without a workspace to land it in."""

import re
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from duckdb import DuckDBPyConnection

from orchestration.errors import WeirError
from orchestration.landing.delivery import Delivery, reading_errors, with_exact_types
from orchestration.landing.files import is_ignored, listing, refuse_table_format
from orchestration.landing.in_place import in_place
from orchestration.landing.read import FileRows, partition_folders
from orchestration.landing.records import layout
from orchestration.landing.spec import TableSpec, fold
from orchestration.sql import ident, literal
from orchestration.sql.binding import empty_query
from orchestration.sql.type_names import TEXT


def files_of(path: Path) -> dict[str, Path] | None:
    """List the files of a folder or a pattern, by their names below its fixed part. None for any other path."""
    fixed = list(takewhile(lambda part: not re.search(r"[*?\[]", part), path.parts))
    if path.is_dir():
        found = listing(path)
    elif path.exists() or len(fixed) == len(path.parts):
        return None
    else:
        root, found = Path(*fixed), {}
        # Before Python 3.13, a `**` that is only part of a name is an error.
        pattern = [part if part == "**" else re.sub(r"\*+", "*", part) for part in path.parts[len(fixed) :]]
        for match in sorted(root.glob("/".join(pattern))):
            name = match.relative_to(root)
            if any(map(is_ignored, name.parts)):
                continue
            below = listing(match) if match.is_dir() else {"": match}
            found |= {(name / inner).as_posix(): file for inner, file in below.items()}
    if not found:
        raise WeirError("There are no files to read here.", place=path, fix="Check the path.")
    for folder in sorted({folder for file in found.values() for folder in file.absolute().parents}):
        refuse_table_format(folder)
    return found


@contextmanager
def read_files(
    con: DuckDBPyConnection,
    files: Mapping[str, Path],
    spec: TableSpec,
    *,
    setting_hint: str,
    may_stay: bool = False,
) -> Iterator[FileRows]:
    """Match the files' columns by name, as landing does. The relation also has `_file`."""
    spec, deliveries = with_exact_types(con, spec), {}
    with tempfile.TemporaryDirectory(prefix="weir-") as scratch:
        for name, path in files.items():
            with reading_errors(path, setting_hint):
                own = Path(tempfile.mkdtemp(dir=scratch))
                deliveries[name] = Delivery(con, path, spec, own, partition_folders(path))
                deliveries[name].examine()
        columns = layout(spec, {name: {"columns": d.describe_columns()} for name, d in deliveries.items()})
        good, bad = (ident(f"{kind}_{uuid.uuid4().hex}") for kind in ("rows", "rejects"))
        con.execute(f"create temp table {good} as {empty_query(columns | {'_row': 'BIGINT', '_file': TEXT})}")
        con.execute(f"create temp table {bad} (_row bigint, raw varchar, reason varchar, period varchar)")
        examined = {name: (files[name], delivery) for name, delivery in deliveries.items()}
        may_stay = may_stay and not any(_has_bad_rows(con, d, columns) for d in deliveries.values())
        notes, stored = [], in_place(con, examined, columns) if may_stay else None
        for name, delivery in deliveries.items():
            with reading_errors(files[name], setting_hint):
                types = _types_in(delivery, columns)
                if not stored:
                    con.execute(
                        f"insert into {good} select *, {literal(name)} from ({delivery.select(types)})"
                    )
                if not stored and (rejects := delivery.rejects(types)):
                    reason = f"reason || {literal(f', in {name}')}"
                    con.execute(f"insert into {bad} select _row, raw, {reason}, period from ({rejects})")
                notes += [f"{name}: {note.say(setting_hint)}" for note in delivery.notes()]
    present = {name: {fold(r.name) for r in delivery.present} for name, delivery in deliveries.items()}
    missing = [column for column in columns if not any(fold(column) in own for own in present.values())]
    for column in (column for column in columns if column not in missing):
        if lacking := [name for name, own in present.items() if fold(column) not in own]:
            notes.append(
                f"'{column}' is NULL for the files that lack it: {len(lacking)} of {len(files)}, "
                f"first {lacking[0]}"
            )
    has_rejects = con.execute(f"select 1 from {bad} limit 1").fetchall()
    yield FileRows(
        stored.relation if stored else good, columns, missing, bad if has_rejects else None, notes, stored
    )


def _has_bad_rows(con: DuckDBPyConnection, delivery: Delivery, columns: dict[str, str]) -> bool:
    rejects = delivery.rejects(_types_in(delivery, columns))
    return bool(rejects and con.execute(f"select 1 from ({rejects}) limit 1").fetchall())


def _types_in(delivery: Delivery, columns: dict[str, str]) -> dict[str, str]:
    """Choose the types to read one file as. Where another file made a column text, this one's `1,5` is still 1.5."""
    own = {fold(r.name): r.own_type for r in delivery.present if r.expected_family not in (None, "text")}
    return {name: (own.get(fold(name)) if kind == TEXT else None) or kind for name, kind in columns.items()}
