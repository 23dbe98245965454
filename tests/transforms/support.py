"""Running specs on rows, and reading OLC's conformance cases."""

import json
import textwrap
from pathlib import Path

import duckdb
import pytest
import yaml

from orchestration.config.yaml import parse_yaml
from orchestration.core.json_values import jsonable
from orchestration.errors import WeirError
from orchestration.runners.steps import run_step
from orchestration.runs.apply import apply
from orchestration.transforms.library import examples
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.examples import row_differences
from orchestration.transforms.spec.load import from_document

REPOSITORY = Path(__file__).parents[2]
PUBLIC = REPOSITORY.parent / "shared" / "contracts"
CASES = PUBLIC / "cases"
CATALOG = Catalog()
needs_cases = pytest.mark.skipif(
    not CASES.is_dir(), reason="OLC's conformance cases are not beside the project"
)


def transform_of(spec, folder=Path()):
    """`spec` is YAML text, whose first line with anything on it is line 1, or what that parses to."""
    text = (
        textwrap.dedent(spec).lstrip("\n") if isinstance(spec, str) else json.dumps(spec, ensure_ascii=False)
    )
    return from_document(*parse_yaml(text, "spec.yaml"), folder / "spec.yaml", CATALOG)


def run_on_rows(transform, batches, types=None):
    return examples.run_on_rows(transform, batches, types or {}, run_step)


def run(spec, *batches, types=None, **links):
    transform = transform_of(spec)
    return run_on_rows(transform, [{transform.main: rows, **links} for rows in batches], types)


def contract(fields, **keys):
    """A contract. `fields` has each field's type, or its keys, by name."""
    listed = [{"name": n} | ({"type": f} if isinstance(f, str) else f) for n, f in fields.items()]
    return {"version": "1.0.0", "info": {"title": "Test"}, "model": {"fields": listed}} | keys


def applied(spec, folder, rows, **options):
    """Apply a spec to these rows, into `folder`. Returns the result, and the rows of each file by its name."""
    file = folder / "rows.jsonl"
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    result = apply(transform_of(spec, folder), [str(file)], folder / "out", **options)
    return result, {name: read_parquet(path) for name, path in result.files.items()}


def steps(ops, rows, types=None, **links):
    """The outcome of a spec that has these steps and nothing else."""
    spec = {"transformations": ops, "links": [{"name": name, "table": name} for name in links]}
    return run(spec, rows, types=types, **links)


def refusal(spec, rows=({"id": 1, "amount": 2.5, "name": "a"},), **links):
    with pytest.raises(WeirError) as raised:
        run(spec, list(rows), **links)
    return raised.value


def values(rows, *names):
    picked = [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows]
    return sorted(picked, key=repr)


def read_parquet(path):
    with duckdb.connect() as connection:
        relation = connection.read_parquet(str(path))
        return [jsonable(dict(zip(relation.columns, row, strict=True))) for row in relation.fetchall()]


def _as_olc_compares(value):
    """OLC's cases write a timestamp at midnight as its date."""
    return value.removesuffix("T00:00:00") if isinstance(value, str) else value


class Case:
    def __init__(self, name, group="cases"):
        self.folder = PUBLIC / group / name
        self.contract = self.folder / "contract.olc.yaml"
        self.about = yaml.safe_load((self.folder / "case.yaml").read_text())
        self.assertions = self.about.get("assertions", {})
        self.expected = self.about.get("expected", {})
        self.fields = [
            field["name"] for field in yaml.safe_load(self.contract.read_text())["model"]["fields"]
        ]
        settings = self.about.get("materialization", {})
        self.seeds = [self.folder / settings["seed"]] if "seed" in settings else []
        self.seed_contract = self.folder / settings.get("seed_contract", self.contract.name)
        self.input = self.folder / self.about["input"]

    def differences(self, table, rows):
        lines = (self.folder / self.expected[table]).read_text().splitlines()
        expected = [json.loads(line) for line in lines if line.strip()]
        found, wanted = (
            [{name: _as_olc_compares(row.get(name)) for name in self.fields} for row in side]
            for side in (rows, expected)
        )
        return row_differences(found, wanted, 1e-6)
