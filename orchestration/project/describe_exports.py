"""Describes where and how the file of each of dbt-duckdb's `external` models is written."""

from typing import Any

from orchestration.core.problems import Problem, Problems
from orchestration.project.compiling import compile_nodes
from orchestration.project.reach import texts_in, words_of
from orchestration.project.runner import Dbt

_SEPARATOR = "\x1f"
_SETTINGS = ("location", "format", "delimiter", "options")


def describe_exports(dbt: Dbt, tables: list[Any], problems: Problems) -> dict[str, dict[str, Any]]:
    """Return each external model's `location` and `options` by unique id, rendered as dbt-duckdb would."""
    external = [table for table in tables if table.config.materialized == "external"]
    templates = {
        table.unique_id: texts
        for table in external
        if (texts := texts_in([table.config.get(key) for key in _SETTINGS]))
    }
    rendered: dict[str, dict[str, str]] = {}
    joined = {unique_id: _SEPARATOR.join(texts) for unique_id, texts in templates.items()}
    for unique_id, compiled in compile_nodes(dbt, joined, joined).items():
        if compiled.error:
            problems.add(Problem.of(dbt.node(unique_id).name, compiled.error))
        rendered[unique_id] = dict(
            zip(templates[unique_id], (compiled.sql or "").split(_SEPARATOR), strict=False)
        )
        dbt.watch_variables(compiled.variables)
        # A name with the time in it is another name on the next run.
        dbt.differs_by_run |= bool(words_of(joined[unique_id]).per_run)
    return {table.unique_id: _export(dbt, table, rendered.get(table.unique_id, {})) for table in external}


def _export(dbt: Dbt, table: Any, rendered: dict[str, str]) -> dict[str, Any]:
    def value(given: Any) -> Any:
        return rendered.get(given, given) if isinstance(given, str) else given

    location, format_, delimiter = (value(table.config.get(key)) for key in _SETTINGS[:3])
    ending = str(location).removesuffix(".gz").rpartition(".")[2].lower()
    options = {"format": format_ or (ending if ending in ("csv", "json") else "parquet")}
    options |= {"delimiter": delimiter} if delimiter else {}
    options |= {name: value(given) for name, given in (table.config.get("options") or {}).items()}
    name = table.alias if "partition_by" in options else f"{table.alias}.{options['format']}"
    return {"location": location or f"{dbt.target.get('external_root', '.')}/{name}", "options": options}
