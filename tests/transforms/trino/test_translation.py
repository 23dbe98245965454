"""What is refused for Trino, and what is stored there. No server is needed; tests/trino compares the rows."""

import re
from dataclasses import replace

import pytest

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.choose import ENGINES
from orchestration.engines.translate import aggregates, functions
from orchestration.errors import WeirError
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.hydration.artifacts import make_artifact
from orchestration.transforms.hydration.translated_plan import TranslatedPlan
from tests.transforms.support import REPOSITORY, transform_of

COLUMNS = {"id": "BIGINT", "name": "VARCHAR", "x": "DOUBLE", "at": "TIMESTAMP"}


def refusal(spec):
    plan = compile_transform(transform_of(spec), {"source": COLUMNS})
    with pytest.raises(WeirError) as raised:
        TranslatedPlan(plan, ENGINES["trino"])
    return raised.value


def artifact(folder, transform, engine):
    workspace = WorkspaceFolder(folder, folder)
    return make_artifact(workspace, ENGINES[engine], transform, {"source": "rows"}, {"rows": COLUMNS}, "shop")


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("select random() from source", "random()"),
        ("select first(name) from source", "first()"),
        ("select max(id, 2) from source", "MAX(id, 2)"),
        ("select list(id) from source", "array_agg() without an order"),
        ("select row_number() over () from source", "row_number() without an order"),
        ("select id from source limit 1", "`limit` without an order"),
        ("select columns('n.*') from source", "COLUMNS("),
        ("select id from source union by name select name from source", "BY NAME"),
        ("select distinct on (id) name from source", "(ON)"),
        ("select count(*) from source group by rollup (id)", "ROLLUP"),
        ("select * from source using sample 1", "SAMPLE"),
        ('select * from source a asof join source b using (id, name, x, "at")', "ASOF"),
        ("pivot source on name in ('a') using sum(x)", "PIVOT"),
        ("unpivot source on id, x", "UNPIVOT"),
        ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) from n", "RECURSIVE"),
        ("select max(id) as id from source having id > 1", "both a column and an alias"),
        ("select name = id from source", "a mix of BIGINT and VARCHAR"),
        ("select name collate nocase = 'a' from source", "COLLATE"),
        (r"select regexp_matches(name, '\pL') from source", r"`\p` in a regular expression"),
        ("select regexp_matches(name, '[[:alpha:]]') from source", "[:alpha:]"),
        ("select regexp_matches(name, name) from source", "not a constant"),
        ("select regexp_replace(name, 'a*', '-', 'g') from source", "regexp_replace()"),
        ("select \"at\" at time zone 'Europe/Paris' from source", "`at time zone` on a local time"),
        ("select strftime(\"at\", '%B') from source", "the time format '%B'"),
        ('select "at" - "at" from source', "the type INTERVAL"),
        ("select x::float::varchar from source", "FLOAT as text"),
        ("select name ->> '/a' from source", "JSON path"),
    ],
)
def test_sql_with_no_known_equal_is_refused_by_name(query, named):
    error = refusal({"transformations": [{"sql": query}]})
    assert named in error.cause
    assert error.cause.endswith("in step 1 (`sql`).")
    assert error.fix


def test_a_refusal_names_the_line_of_a_rule_too():
    error = refusal("""
        quality:
          row_rules:
            - {name: known, sql: id > 0}
            - {name: near, sql: "jaccard(name, 'ab') > 0.5"}
    """)
    assert ("jaccard()" in error.cause, str(error.place)) == (True, "spec.yaml:4")


def test_a_pattern_that_is_not_for_trino_is_refused_there_alone(tmp_path):
    transform = transform_of("transformations:\n  - lower: name")
    [use] = transform.steps
    transform = replace(transform, steps=[replace(use, pattern=replace(use.pattern, engines=("duckdb",)))])
    assert artifact(tmp_path, transform, "duckdb").engines == ["duckdb"]
    with pytest.raises(WeirError, match=r"The pattern `lower` does not run on Trino[\s\S]*spec.yaml:2"):
        artifact(tmp_path, transform, "trino")


@pytest.mark.parametrize(("steps", "stages"), [(2, 0), (10, 2)])
def test_only_a_long_chain_of_repeated_reads_gets_tables_of_its_own(tmp_path, steps, stages):
    twice = {"sql": "from source union all from source"}
    transform = transform_of({"transformations": [twice] * steps})
    assert list(artifact(tmp_path, transform, "duckdb").models) == ["spec"]
    assert len(artifact(tmp_path, transform, "trino").models) == 1 + stages


def test_the_manual_lists_each_function():
    listed = re.findall(r"`(\w+)`", (REPOSITORY / "docs" / "transforms-on-trino.md").read_text())
    assert {*functions.names(), *aggregates.names()} - set(listed) == set()
