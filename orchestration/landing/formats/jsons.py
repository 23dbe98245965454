"""JSON Lines and JSON arrays of objects, on DuckDB's reader."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.formats.json_numbers import (
    give_structure,
    has_long_number,
    key_path,
    quote_numbers,
    unquote_numbers,
)
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.source import REAL, Column, Ends, RawFile, truncated
from orchestration.landing.spec import TableSpec, fold
from orchestration.landing.text import TextFile, survey
from orchestration.landing.totals import has_label
from orchestration.sql import literal, path_literal
from orchestration.sql.type_names import family

_NUMBERS = {"BIGINT", "UBIGINT", "DOUBLE"}
_NESTED = {"OBJECT", "ARRAY"}
_IS_OBJECT = "starts_with(json, '{')"


class _Key(NamedTuple):
    place: int
    """Its index in `cells`, which has each value as text, and in `documents`, which has each as JSON."""
    name: str
    kinds: set[str]
    meets_twin: bool
    """Some object has it together with a key that differs from it only in case or padding."""
    repeated_in: int | None
    """The first row that has it twice."""

    @property
    def path(self) -> str:
        return literal("$" + key_path(self.name))


def open_json(
    con: duckdb.DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path, *, lines: bool
) -> RawFile:
    text = survey(path, spec, scratch, keep_mark=False)
    is_array = text.head.startswith(b"[")
    if not lines and not text.head.strip():
        raise WeirError("This file is empty.", fix="Have it delivered again, or remove it. No rows is `[]`.")
    if is_array and not text.tail.rstrip().endswith(b"]"):
        raise truncated("its array is never closed")
    form = "array" if is_array else "newline_delimited" if lines else "unstructured"
    try:
        source = _objects(con, text, form, spec)
    except duckdb.InvalidInputException:
        if is_array or not (lines or text.head.partition(b"\n")[0].rstrip().endswith(b"}")):
            raise
        source = _objects(con, _with_bad_lines_quoted(text, scratch), "newline_delimited", spec)
    source.notes[:0] = text.notes
    source.most_rows = text.lines if form == "newline_delimited" else None
    if not text.labels and not has_label(text.tail):
        source.search_for_totals = ""
    return source


def _objects(con: duckdb.DuckDBPyConnection, text: TextFile, form: str, spec: TableSpec) -> RawFile:
    scan = (
        f"(select json, row_number() over () as _row from read_json_objects({path_literal(text.path)}, "
        f"format='{form}', hive_partitioning=false, {text.compression}))"
    )
    keys, has_other_rows = _find_keys(con, scan)
    groups = _by_column(keys, spec)
    exact = _exact_document(groups, spec)
    paths = f"[{', '.join(key.path for key in keys)}]"
    values = f"json_extract_string(exact, {paths}) as cells, json_extract(exact, {paths}) as documents"
    relation = f"(select *, {values} from (select *, {exact} as exact from {scan}))" if keys else scan
    return RawFile(
        relation,
        [_column(con, relation, group, spec, is_quoted=exact != "json") for group in groups],
        raw="case when starts_with(json, '\"') then json ->> '$' else cast(json as varchar) end",
        problem=f"case when not {_IS_OBJECT} then 'not a JSON object' end" if has_other_rows else None,
        notes=_notes(groups),
        names_have_case=True,
        ends=_ends(text, groups),
    )


def _ends(text: TextFile, groups: list[list[_Key]]) -> Ends:
    def cell(row: dict[str, Any], group: list[_Key]) -> str:
        return next((str(row[key.name]) for key in group if row.get(key.name) is not None), "")

    return [
        [cell(row, group) for group in groups] for row in _whole_objects(text.tail.decode(errors="ignore"))
    ]


def _whole_objects(piece: str) -> Iterator[dict[str, Any]]:
    """The outermost objects in a piece of a file, with their numbers as text."""
    decoder, end = json.JSONDecoder(parse_float=REAL.__add__, parse_int=REAL.__add__), 0
    while (start := piece.find("{", end)) >= 0:
        try:
            row, end = decoder.raw_decode(piece, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield row


def _find_keys(con: duckdb.DuckDBPyConnection, scan: str) -> tuple[list[_Key], bool]:
    """Every key, in the order of first appearance, and whether some row is not an object."""
    found = con.execute(f"""
        with grouped as (  -- by text, which is faster than by lists
            select {_IS_OBJECT} as is_object, to_json(json_keys(json)) as names,
                to_json(json_type(json, '$.*')) as kinds, min(_row) as first_row
            from {scan} group by all
        ), layouts as (
            select case when is_object then names ->> '$[*]' else [null] end as names,
                kinds ->> '$[*]' as kinds, first_row
            from grouped
        ), keys as (
            select first_row, unnest(names) as name, unnest(kinds) as kind, generate_subscripts(names, 1) as place
            from layouts
        ), counted as (
            select *, count(*) over (partition by first_row, name) as same,
                count(*) over (partition by first_row, lower(trim(nfc_normalize(name)))) as alike
            from keys
        )
        select name, list(distinct kind), bool_or(alike > same), min(first_row) filter (same > 1)
        from counted group by name order by min(first_row * 1000000 + place) limit {limits.COLUMNS + 2}
    """).fetchall()
    named = [row for row in found if row[0] is not None]
    limits.require_columns(len(named))
    keys = [
        _Key(index, name, set(kinds) - {"NULL", None}, *rest)
        for index, (name, kinds, *rest) in enumerate(named, 1)
    ]
    return keys, len(named) < len(found)


def _by_column(keys: list[_Key], spec: TableSpec) -> list[list[_Key]]:
    """Group the keys by column. Those that differ only in case are one, unless something shows them to be two."""
    twins = {fold(key.name) for key in keys if key.meets_twin}
    names = [key.name for key in keys] if spec.rename else []
    groups: dict[tuple[str, str], list[_Key]] = {}
    for key in keys:
        column = fold(spec.column_for(key.name, names))
        groups.setdefault((column, key.name if fold(key.name) in twins else fold(key.name)), []).append(key)
    return list(groups.values())


def _kinds(group: list[_Key]) -> set[str]:
    return set().union(*(key.kinds for key in group))


def _exact_document(groups: list[list[_Key]], spec: TableSpec) -> str:
    """Write the row with its numbers quoted, wherever extracting one could change it. That is slow, so not always."""
    fractions = [group for group in groups if "DOUBLE" in _kinds(group)]
    for group in fractions:
        declared = spec.declared_type(spec.column_for(group[0].name))
        if family(declared) == "text" if declared else "VARCHAR" in _kinds(group):
            return quote_numbers("json")  # as text, 4000.10 is not 4000.1
    if fractions or any(_kinds(group) & _NESTED for group in groups):
        return f"case when {has_long_number('json')} then {quote_numbers('json')} else json end"
    return "json"


def _column(
    con: duckdb.DuckDBPyConnection, relation: str, group: list[_Key], spec: TableSpec, *, is_quoted: bool
) -> Column:
    """A column that is declared as JSON has each value as it stands, unless all are strings that spell JSON."""
    column, name = _scalars(group, is_quoted=is_quoted), spec.column_for(group[0].name)
    declared, expected = spec.declared_type(name), spec.expected_of(name)
    if not _kinds(group) & _NESTED and (declared != "JSON" or _spells_json(con, relation, column)):
        return column
    value = f"cast(coalesce({', '.join(f'documents[{key.place}]' for key in group)}) as varchar)"
    value = unquote_numbers(value) if is_quoted else value
    column = Column(column.header, f"cast(nullif({value}, 'null') as json)", "JSON", "JSON")
    if not declared and not (expected and expected.wants_json):
        give_structure(con, relation, column)
    return column


def _spells_json(con: duckdb.DuckDBPyConnection, relation: str, column: Column) -> bool:
    other = f"select 1 from {relation} where not regexp_matches({column.sql}, '^\\s*[\\[{{]') limit 1"
    return column.stored == "VARCHAR" and not con.execute(other).fetchall()


def _scalars(group: list[_Key], *, is_quoted: bool) -> Column:
    kinds, cells = _kinds(group), ", ".join(f"cells[{key.place}]" for key in group)
    column = Column(group[0].name, f"coalesce({cells})", dates_are_text=True)
    if is_quoted and kinds & _NUMBERS:
        column.sql = f"replace({column.sql}, '{REAL}', '')"
    if kinds <= _NUMBERS:
        column.stored = None if not kinds else "DOUBLE" if "DOUBLE" in kinds else "BIGINT"
        column.has_fractions = "DOUBLE" in kinds
    else:
        column.stored = "BOOLEAN" if kinds == {"BOOLEAN"} else "VARCHAR"
        if "DOUBLE" in kinds:
            column.is_real = (
                f"coalesce({', '.join(f'json_type(json, {key.path})' for key in group)}) = 'DOUBLE'"
            )
    return column


def _notes(groups: list[list[_Key]]) -> list[Note]:
    merged = [" and ".join(f"'{key.name}'" for key in group) for group in groups if len(group) > 1]
    return [Note(f"read the keys {names} as one column, since no object has both") for names in merged] + [
        Note(
            f"row {key.repeated_in} has the key '{key.name}' twice; only its first value is read",
            check=UNCERTAIN_READING,
        )
        for group in groups
        for key in group
        if key.repeated_in
    ]


def _with_bad_lines_quoted(text: TextFile, scratch: Path) -> TextFile:
    """A copy in which each malformed line is a JSON string, and so a row that is not an object."""
    target = scratch / "rows.jsonl"
    with text.open() as lines, target.open("w", encoding="utf-8") as stream:
        for number, line in enumerate(lines, 1):
            if not (content := line.strip()):
                continue
            try:
                value = json.loads(content)
                if "\\ud" in content.lower():
                    json.dumps(value, ensure_ascii=False).encode()
            except (ValueError, RecursionError):
                if not line.endswith(("\n", "\r")):
                    raise truncated(f"its last line, {number}, is not whole") from None
                content = json.dumps(content)
            stream.write(content + "\n")
    return TextFile(target, gzipped=False)
