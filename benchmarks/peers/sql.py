"""The SQL that the peers share. The models are the sample's own, so that only the tools differ."""

from collections.abc import Callable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

import jinja2
import yaml

HERE = Path(__file__).parent
SAMPLE = HERE.parents[1] / "dbt_project"


@dataclass(frozen=True)
class Model:
    name: str
    materialized: str
    monthly: bool
    template: str
    lookback: int = 0


@dataclass(frozen=True)
class Check:
    name: str
    model: str
    blocking: bool = True

    @property
    def template(self) -> str:
        return (HERE / "checks" / f"{self.name}.sql").read_text()


CHECKS = (
    Check("key_unique", "consumption"),
    Check("no_negative", "consumption"),
    Check("ceiling", "consumption"),
    Check("row_ratio", "consumption"),
    Check("cell_completeness", "region_period"),
    Check("volatility", "region_period", blocking=False),
)


def read_files(table: str, landing: str = "landing") -> str:
    """A source, read where it lies: no peer pays for a landing copy."""
    files = f"read_parquet('{landing}/{table}/*.parquet', filename = true, file_row_number = true)"
    return f"(select *, filename as _file, file_row_number as _row from {files})"


def render(template: str, ref: Callable[[str], str] = str, source: Callable[[str], str] = read_files) -> str:
    """A dbt model or test as plain SQL, with each table named by `ref` or `source`."""
    variables = yaml.safe_load((SAMPLE / "dbt_project.yml").read_text())["vars"]
    macros = "".join(path.read_text() for path in sorted((SAMPLE / "macros").glob("*.sql")))
    rendered = jinja2.Template(macros + template, undefined=jinja2.StrictUndefined).render(
        ref=ref,
        source=lambda _, table: source(table),
        var=variables.__getitem__,
        weir_number=lambda number, *_: number,
        weir_on_trino=lambda: False,
    )
    return rendered.strip()


def models() -> list[Model]:
    """Each after those that it reads, and a view or a table as it is in weir."""
    found = {}
    for path in sorted((SAMPLE / "models" / "meters").glob("*.sql")):
        config = yaml.safe_load(path.with_suffix(".yml").read_text())["models"][0].get("config", {})
        settings, kind = config.get("meta", {}).get("weir", {}), config.get("materialized", "table")
        found[path.stem] = Model(
            path.stem, kind, "period" in settings, path.read_text(), settings.get("lookback", 0)
        )
    graph = {name: _parents(model) for name, model in found.items()}
    return [found[name] for name in TopologicalSorter(graph).static_order()]


def _parents(model: Model) -> list[str]:
    names: list[str] = []

    def ref(name: str) -> str:
        names.append(name)
        return name

    render(model.template, ref)
    return names
