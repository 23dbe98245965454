"""The names under which a file's columns land, and the columns that its folders' names give."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from orchestration.errors import WeirError
from orchestration.landing.notes import Note
from orchestration.landing.reading import Reading
from orchestration.landing.source import Column, RawFile
from orchestration.landing.spec import BOOKKEEPING, TableSpec, fold
from orchestration.sql import literal
from orchestration.sql.type_names import family

_NO_VALUE = ("", "NULL", "__HIVE_DEFAULT_PARTITION__")


def columns_in_path(
    folders: Sequence[str], source: RawFile, spec: TableSpec, *, undeclared: bool
) -> tuple[list[Column], list[Note]]:
    """Make a column of each folder such as `region=north` that the file has none for, or else a note."""
    held = {fold(spec.column_for(column.header)) for column in source.columns}
    wanted = set(map(fold, (*spec.required, *spec.expected)))
    pairs = {
        unquote(key): unquote(value) for key, is_pair, value in (f.partition("=") for f in folders) if is_pair
    }
    columns, notes = [], []
    for key, value in pairs.items():
        if not key or (name := fold(spec.column_for(key))) in held:
            continue
        if undeclared or name in wanted:
            columns.append(
                Column(key, f"cast({'null' if value in _NO_VALUE else literal(value)} as varchar)")
            )
        else:
            notes.append(
                Note(f"left out the '{key}' in its folder's name; declare a column '{key}' to read it")
            )
    return columns, notes


def name_columns(
    columns: list[Column], spec: TableSpec, *, names_have_case: bool
) -> tuple[list[Reading], list[Note]]:
    """Give each column a name of its own. Of `e` and `E`, the one that the spec spells keeps it, or else the first."""
    headers = [column.header for column in columns]
    bases = [spec.column_for(header, headers) or f"column_{n}" for n, header in enumerate(headers, 1)]
    required, asked = set(map(fold, spec.required)), {*spec.required, *spec.expected}
    names, notes, taken = {}, [], set(BOOKKEEPING)
    exact: dict[str, str] = {}
    for index in sorted(range(len(columns)), key=lambda index: headers[index].strip() not in asked):
        name, header = bases[index], headers[index].strip()
        is_twin = fold(header) in exact and header != exact[fold(header)]
        if fold(name) in taken & required and not (is_twin and (names_have_case or spec.expected)):
            raise WeirError(
                f"This file has two columns named '{name}'.",
                fix="Remove one of them, or give it another name, as `rename` can.",
            )
        copy = 1
        while fold(name) in taken:
            copy += 1
            name = f"{header if is_twin else bases[index]}_{copy}"
        if copy > 1 or spec.spellings.get(header, header) != header:
            notes.append(Note(f"read the column '{header}' as '{name}', since another has its name"))
        if header in asked:
            exact.setdefault(fold(header), header)
        taken.add(fold(name))
        names[index] = name
    return [_reading(names[index], column, spec) for index, column in enumerate(columns)], notes


def _reading(name: str, column: Column, spec: TableSpec) -> Reading:
    declared = spec.declared_type(name)
    if column.type == "VARCHAR" and spec.null_values:
        nulls = ", ".join(map(literal, spec.null_values))
        column = replace(column, sql=f"case when {column.sql} not in ({nulls}) then {column.sql} end")
    if column.stored == "VARCHAR" and (family(declared or "VARCHAR") != "text" or spec.is_period(name)):
        column = replace(column, sql=f"nullif({column.sql}, '')")
    return Reading(name, column, declared, spec.is_period(name), spec.expected_of(name))


def twins(columns: list[Column], spec: TableSpec) -> list[str]:
    """List, in order, the headers that differ from another of the file only in case."""
    headers = [column.header.strip() for column in columns]
    spellings = _by_name(header for header in headers if not spec.renamed(header, headers))
    return [header for same in spellings for header in same if len(same) > 1]


def agreed_spellings(headers: Iterable[str], spec: TableSpec) -> dict[str, str]:
    """Name the twins of all of a table's files, so that `E` is the same column wherever it stands in each."""
    return {
        header: header if copy == 1 else f"{header}_{copy}"
        for same in _by_name(headers)
        for copy, header in enumerate(sorted(same, key=lambda header: header not in spec.required), 1)
    }


def _by_name(headers: Iterable[str]) -> list[list[str]]:
    spellings: dict[str, list[str]] = {}
    for header in dict.fromkeys(headers):
        spellings.setdefault(fold(header), []).append(header)
    return list(spellings.values())
