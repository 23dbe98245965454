"""JSON Lines and JSON arrays of objects, on DuckDB's reader."""

import json
import re
from pathlib import Path

import duckdb

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.source import Column, RawFile, truncated
from orchestration.landing.spec import TableSpec, fold
from orchestration.landing.text import TextFile, survey
from orchestration.sql import literal, path_literal

_INTEGERS = {"BIGINT", "UBIGINT"}
_STRUCTURE_CHARACTERS = 4000
"""A longer structure is an object used as a map, whose keys are data."""


def open_json(
    con: duckdb.DuckDBPyConnection, path: Path, spec: TableSpec, scratch: Path, *, lines: bool
) -> RawFile:
    text = survey(path, spec.encoding, scratch, keep_mark=False)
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
    source.notes = text.notes
    return source


def _objects(con: duckdb.DuckDBPyConnection, text: TextFile, form: str, spec: TableSpec) -> RawFile:
    scan = (
        f"(select json, row_number() over () as _row from read_json_objects({path_literal(text.path)}, "
        f"format='{form}', hive_partitioning=false, {text.compression}))"
    )
    is_object = "starts_with(json, '{')"
    keys = f"case when {is_object} then json_keys(json) else [null] end"
    found = con.execute(
        f"select name, list(distinct kind) from (select _row, unnest(names) as name, unnest(kinds) as kind, "
        f"generate_subscripts(names, 1) as place from (select _row, {keys} as names, "
        f"json_type(json, '$.*') as kinds from {scan})) "
        f"group by name order by min(_row * 1000000 + place) limit {limits.COLUMNS + 2}"
    ).fetchall()
    spellings: dict[str, list[tuple[int, str, set[str]]]] = {}
    named = [(name, set(kinds) - {"NULL", None}) for name, kinds in found if name is not None]
    limits.require_columns(len(named))
    for index, (name, kinds) in enumerate(named, 1):
        spellings.setdefault(fold(name), []).append((index, name, kinds))
    columns = [_column(same) for same in spellings.values()]
    paths = ", ".join(literal(_path(name)) for name, _ in named)
    parts = f"json_extract_string(json, [{paths}]) as cells, json_extract(json, [{paths}]) as documents"
    relation = f"(select *, {parts} from {scan})" if named else scan
    as_json = {fold(name) for name, type_ in spec.columns.items() if type_ == "JSON"}
    for column, (folded, same) in zip(columns, spellings.items(), strict=True):
        if folded in as_json and not _holds_json_text(con, relation, column):
            value = ", ".join(f"documents[{index}]" for index, _, _ in same)
            column.sql = f"case when not starts_with(coalesce({value}), 'n') then coalesce({value}) end"
            column.type = column.stored = "JSON"
            column.has_fractions = column.dates_are_text = False
        elif column.type == "JSON":
            _give_structure(con, scan, column)
    return RawFile(
        relation,
        columns,
        raw="case when starts_with(json, '\"') then json ->> '$' else cast(json as varchar) end",
        problem=f"case when not {is_object} then 'not a JSON object' end"
        if len(named) < len(found)
        else None,
    )


def _holds_json_text(con: duckdb.DuckDBPyConnection, relation: str, column: Column) -> bool:
    """Whether it is a column of strings that each spell an object or an array."""
    other = f"select 1 from {relation} where not regexp_matches({column.sql}, '^\\s*[\\[{{]') limit 1"
    return column.stored == "VARCHAR" and not con.execute(other).fetchall()


def _path(key: str) -> str:
    return '$."' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _column(spellings: list[tuple[int, str, set[str]]]) -> Column:
    """One column from the keys that differ only in case or padding."""
    header = spellings[0][1]
    kinds = set().union(*(kinds for _, _, kinds in spellings))
    if kinds & {"OBJECT", "ARRAY"}:
        nested = ", ".join(f"json_extract(json, {literal(_path(name))})" for _, name, _ in spellings)
        return Column(
            header, f"cast(nullif(cast(coalesce({nested}) as varchar), 'null') as json)", "JSON", "JSON"
        )
    if kinds <= _INTEGERS | {"DOUBLE"}:
        stored = None if not kinds else "DOUBLE" if "DOUBLE" in kinds else "BIGINT"
    else:
        stored = "BOOLEAN" if kinds == {"BOOLEAN"} else "VARCHAR"
    cells = ", ".join(f"cells[{index}]" for index, _, _ in spellings)
    return Column(
        header, f"coalesce({cells})", stored=stored, has_fractions="DOUBLE" in kinds, dates_are_text=True
    )


def _give_structure(con: duckdb.DuckDBPyConnection, scan: str, column: Column) -> None:
    """Make lists and structs of nested values that share a structure. Others stay JSON."""
    structure = con.execute(f"select json_group_structure({column.sql}) from {scan}").fetchall()[0][0]
    structure = re.sub(r'"NULL"(?!:)', '"VARCHAR"', structure)
    if len(structure) > _STRUCTURE_CHARACTERS:
        return
    # DuckDB calls every natural number unsigned. Those of 19 digits or more may have to be.
    long = f"select 1 from {scan} where regexp_matches({column.sql}, '[0-9]{{19}}') limit 1"
    if not con.execute(long).fetchall():
        structure = re.sub(r'"(UBIGINT|HUGEINT)"(?!:)', '"BIGINT"', structure)
    try:
        kind = con.execute(f"select typeof(json_transform('null', {literal(structure)}))").fetchall()[0][0]
    except duckdb.Error:  # a struct cannot be empty, or have two fields that differ only in case
        return
    column.sql, column.type, column.stored = f"json_transform({column.sql}, {literal(structure)})", kind, kind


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
