"""Exports what one audience may see of a generation, and nothing else."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any, TypedDict

from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.engines.database import Database
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError, did_you_mean
from orchestration.lineage.edges import ROWS, Field
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.generations import graph_of
from orchestration.lineage.impact import search_inputs
from orchestration.lineage.small_groups import is_small
from orchestration.lineage.traversal import subtypes
from orchestration.sql import ident, literal

MANIFEST = "manifest.json"


class _ExportedModel(TypedDict):
    file: str


class _Manifest(TypedDict):
    models: dict[str, _ExportedModel]


_FORMAT = StoredFormat(_Manifest, 1, version_key="weir_export")


def export(generation: Generation, audience: str, out: Path, file_format: str) -> dict[str, Any]:
    """Write a folder with a file for each released model, whole or not at all. Returns its manifest."""
    ledger = generation.ledger
    graph = graph_of(ledger)
    visible = _visible(graph, audience)
    out = out.expanduser().resolve()
    _require_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch,
        generation.read() as database,
    ):
        staged = Path(scratch, "new")
        staged.mkdir()
        models = {}
        for model, columns in visible.items():
            file = staged / f"{model}.{file_format}"
            written = _write(database, graph, model, ledger.tables[model].relation, columns, file)
            described = {column: _describe(graph, (model, column), audience, visible) for column in columns}
            models[model] = {"file": file.name, **written, "columns": described}
        manifest = {
            _FORMAT.version_key: _FORMAT.version,
            "audience": audience,
            "generation": ledger.generation,
            "models": models,
        }
        (staged / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        if out.exists():
            shutil.move(out, Path(scratch, "old"))
        staged.rename(out)
    return manifest


def _visible(graph: FieldGraph, audience: str) -> dict[str, list[str]]:
    known = graph.document["audiences"]
    if audience not in known:
        fix = (
            did_you_mean(audience, known) if known else "List it in lineage/policy.yml, then run `weir run`."
        )
        raise WeirError(f"The published generation has no audience '{audience}'.", fix=fix)
    visible: dict[str, list[str]] = {}
    for decision in graph.document["decisions"]:
        if decision["audience"] == audience and decision["allowed"]:
            visible.setdefault(decision["model"], []).append(decision["column"])
    if not visible:
        fix = "Name it under a model's meta.weir.release.audiences, then run `weir run`."
        raise WeirError(f"Nothing is released to '{audience}'.", fix=fix)
    return visible


def _require_replaceable(out: Path) -> None:
    """Refuse a folder that holds anything but an earlier export, since it is replaced whole."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        manifest = _FORMAT.load((out / MANIFEST).read_bytes(), out)
        own = {MANIFEST, *(model["file"] for model in manifest["models"].values())}
    except (OSError, DamagedError):
        own = set()
    if not out.is_dir() or any(path.name not in own for path in out.iterdir()):
        fix = "Name a new folder, an empty one, or one that holds only an earlier export."
        raise WeirError("Something that is not an export is already there.", place=out, fix=fix)


def _write(
    database: Database, graph: FieldGraph, model: str, relation: str, columns: list[str], file: Path
) -> dict[str, int]:
    rule = graph.document["releases"][model]["small_groups"]
    small = is_small(rule) if rule else "false"
    keys = rule["keys"] if rule else columns
    cells = [
        ident(name) if name in keys else f"case when not ({small}) then {ident(name)} end as {ident(name)}"
        for name in columns
    ]
    kept = "true" if set(keys) & set(columns) else f"not ({small})"
    types = graph.table(model).columns
    written = [f"{_as_written(name, types[name], file)} as {ident(name)}" for name in columns]
    shown = f"(select {', '.join(cells)} from {relation} where {kept})"
    with database.in_duckdb([shown], file.parent.parent) as (local, [table]):
        # Sorted by what is shown, since the stored order could follow a column that is withheld.
        query = f"from (select {', '.join(written)} from {table}) order by all"
        [(rows,)] = local.fetch(f"copy ({query}) to {literal(file)} (format {file.suffix[1:]})")
    [(suppressed,)] = database.fetch(f"select count(*) from {relation} where {small}")
    return {"rows": rows, "suppressed_rows": suppressed}


def _as_written(column: str, type_: str, file: Path) -> str:
    if file.suffix == ".csv" and type_.startswith(("VARCHAR", "ENUM", "JSON")):
        # A spreadsheet would run text that starts like a formula.
        return rf"regexp_replace({ident(column)}::varchar, '^([=+\-@\t\r])', '''\1')"
    return ident(column)


def _describe(
    graph: FieldGraph, field: Field, audience: str, visible: dict[str, list[str]]
) -> dict[str, Any]:
    """Give a column's type and inputs. No path enters a field that is above the audience's clearance."""
    cleared = {"public", graph.document["audiences"][audience]}

    def may_be_named(table: str, column: str) -> bool:
        if table in graph.document["releases"] and column != ROWS and column not in visible.get(table, ()):
            return False
        return graph.table(table).classes.get(column, "public") in cleared

    search = search_inputs(lambda f: [step for step in graph.backward(f) if may_be_named(*step[0])], field)
    reached = list(search.via)[1:]
    inputs = [{"field": graph.label(f), "via": subtypes(search.via[f])} for f in reached if f[1] != ROWS]
    return {"type": graph.table(field[0]).columns[field[1]], "inputs": inputs}
