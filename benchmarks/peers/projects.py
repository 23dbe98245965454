"""Writes each peer's project: the files of its folder here, and the shared SQL in the form that it takes."""

import shutil
from pathlib import Path

import yaml

from benchmarks.peers.sql import CHECKS, HERE, Check, Model, models, read_files, render

_BUILT_IN_AUDITS = {
    "key_unique": "unique_combination_of_columns(columns := (subscriber, period))",
    "no_negative": "accepted_range(column := consumption_m3, min_v := 0)",
    "ceiling": "accepted_range(column := consumption_m3, max_v := 200)",
}
_INCREMENTAL = "INCREMENTAL_BY_TIME_RANGE (time_column (period, '%Y-%m'))"


def write_script(folder: Path) -> None:
    statements = (f"create {m.materialized} {m.name} as\n{render(m.template)};\n" for m in models())
    checks = {f"checks/{check.name}.sql": render(check.template) for check in CHECKS}
    _write("script", folder, {"models.sql": "\n".join(statements), **checks})


def write_sqlmesh(folder: Path, *, by_month: bool = False) -> None:
    """With `by_month`, the tables that have periods are incremental, so that a month can be restated."""
    files = {
        f"audits/{check.name}.sql": _audit(check, by_month)
        for check in CHECKS
        if check.name not in _BUILT_IN_AUDITS
    }
    for model in models():
        audits = [
            _BUILT_IN_AUDITS.get(check.name, check.name) for check in CHECKS if check.model == model.name
        ]
        is_incremental = by_month and model.monthly and model.materialized == "table"
        kind = _INCREMENTAL if is_incremental else "VIEW" if model.materialized == "view" else "FULL"
        properties = [f"name meters.{model.name}", f"kind {kind}"]
        if by_month:
            properties += ["start '2026-01-01'", "cron '@monthly'"]
        if audits:
            # An audit can read only the tables that its model depends on.
            properties += [f"audits ({', '.join(audits)})", "depends_on (meters.raw_reading)"]
        query = _for_interval(model) if is_incremental else render(model.template, "meters.{}".format)
        files[f"models/{model.name}.sql"] = f"MODEL ({', '.join(properties)});\n\n{query}"
    _write("sqlmesh", folder, files)


def _for_interval(model: Model) -> str:
    """The model's query, in which each table is read only for the months being built and their lookback."""
    first = f"strftime(@start_date - interval {model.lookback} month, '%Y-%m')"
    months = f"where period between {first} and strftime(@end_date, '%Y-%m')"
    return render(
        model.template,
        lambda name: f"(select * from meters.{name} {months})",
        lambda name: f"(select * from {read_files(name)} {months})",
    )


def _audit(check: Check, by_month: bool) -> str:
    # An incremental model's `@this_model` has only the months being built, and these audits compare months.
    own = f"meters.{check.model}" if by_month else "@this_model"
    query = render(check.template, lambda name: own if name == check.model else f"meters.{name}")
    return f"AUDIT (name {check.name}, blocking {str(check.blocking).lower()});\n\n{query}"


def write_dagster_dbt(folder: Path) -> None:
    def for_dbt(template: str, **config: object) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in config.items())
        query = render(template, "{{{{ ref('{}') }}}}".format, "{{{{ source('landing', '{}') }}}}".format)
        return f"{{{{ config({arguments}) }}}}\n\n{query}"

    tables = [
        {"name": table, "config": {"meta": {"external_location": read_files(table, str(folder / "landing"))}}}
        for table in ("readings", "corrections")
    ]
    files = {"dbt/models/sources.yml": yaml.safe_dump({"sources": [{"name": "landing", "tables": tables}]})}
    for model in models():
        files[f"dbt/models/{model.name}.sql"] = for_dbt(
            model.template, materialized=model.materialized, tags=["monthly"] if model.monthly else []
        )
    for check in CHECKS:
        files[f"dbt/tests/{check.name}.sql"] = for_dbt(
            check.template,
            severity="error" if check.blocking else "warn",
            meta={"dagster": {"ref": {"name": check.model}}},
        )
    _write("dagster_dbt", folder, files)


def _write(peer: str, folder: Path, files: dict[str, str]) -> None:
    shutil.copytree(HERE / peer, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
