"""The public function, on the shared query sets and on input that it can't trace."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestration.lineage import column_lineage

SHARED = Path(__file__).resolve().parents[3] / "shared" / "lineage"
SCHEMA = {"t": {"a": "INTEGER", "b": "VARCHAR"}}


def shared(name):
    if not (SHARED / name).is_file():
        pytest.skip(f"the public cases in {name} are not beside the checkout")
    cases = json.loads((SHARED / name).read_text())
    return [(query, column_lineage(query["sql"], cases["schema"])) for query in cases["queries"]]


def subtypes(inputs):
    return {f"{i['name']}.{i['field']}": sorted(t["subtype"] for t in i["transformations"]) for i in inputs}


def edges(facet):
    return {name: subtypes(field["inputFields"]) for name, field in facet["fields"].items()}


def assert_sound_and_within_bounds(query, facet):
    dataset = subtypes(facet["dataset"])
    assert {*facet["fields"], *facet["unknown"]} == set(query["outputs"]), query["name"]
    for output, inputs in edges(facet).items():
        assert set(query["influences"].get(output, ())) <= {*inputs, *dataset}, query["name"]
        assert {*inputs, *dataset} <= set(query["mentioned"]), query["name"]


def test_tpch_is_covered_with_nothing_unknown():
    for query, facet in shared("tpch.json"):
        assert facet["unknown"] == {}
        assert_sound_and_within_bounds(query, facet)


def test_hard_cases_have_their_subtypes_and_only_unseen_macros_are_unknown():
    for query, facet in shared("hard_cases.json"):
        assert_sound_and_within_bounds(query, facet)
        assert bool(facet["unknown"]) == ("setup" in query), query["name"]
        assert edges(facet) == {k: v for k, v in query["edges"].items() if k not in facet["unknown"]}
        if facet["fields"]:
            assert subtypes(facet["dataset"]) == query["dataset_edges"], query["name"]


@pytest.mark.parametrize("key", ["t", "main.t", "warehouse.main.t", '"warehouse"."main"."t"'])
def test_three_part_names_find_their_table(key):
    facet = column_lineage(
        'select warehouse.main.t.a, b || 1 from "warehouse"."main"."t"', {key: SCHEMA["t"]}
    )
    assert edges(facet) == {"a": {f"{key}.a": ["IDENTITY"]}, "(b || 1)": {f"{key}.b": ["TRANSFORMATION"]}}


@pytest.mark.parametrize(
    ("sql", "outputs", "reason"),
    [
        ("selec a", ["*"], "can't parse"),
        ("", ["*"], "0 statements"),
        ("select 1; select 2", ["*"], "2 statements"),
        ("drop table t", ["*"], "not a plain query"),
        ("select a, b as c from missing", ["a", "c"], "missing"),
        ("select * from read_csv('absent.csv')", ["*"], "read_csv"),
        ("select nope from t", ["nope"], "nope"),
        ("select a from t, t as u", ["a"], "ambiguous"),
        ("select * from t where mystery(a)", ["a", "b"], "mystery"),
        ("pivot t on b using sum(a)", ["*"], "from the data"),
    ],
)
def test_what_cannot_be_traced_is_unknown_with_a_reason(sql, outputs, reason):
    facet = column_lineage(sql, SCHEMA)
    assert (facet["fields"], list(facet["unknown"])) == ({}, outputs)
    assert reason in facet["unknown"][outputs[0]]


def test_hashes_and_counts_are_marked_as_masking():
    facet = column_lineage("select md5(b) as h, count(a) as n, md5(b) || b as leak from t group by b", SCHEMA)
    masking = {
        k: [t["masking"] for t in v["inputFields"][0]["transformations"]] for k, v in facet["fields"].items()
    }
    assert masking == {"h": [True], "n": [True], "leak": [False]}


def test_long_chains_are_traced():
    steps = ", ".join(f"c{n + 1} as (select a + 1 as a from c{n})" for n in range(150))
    assert edges(column_lineage(f"with c0 as (from t), {steps} from c150", SCHEMA))["a"]
    assert edges(column_lineage(" union all ".join(["select a from t"] * 400), SCHEMA))["a"]
    assert edges(column_lineage(f"select {' + '.join('a' * 400)} as s from t", SCHEMA))["s"]


def test_calls_with_different_schemas_do_not_mix_even_across_threads():
    def outputs(number):
        return list(column_lineage("from t", {"t": {f"c{number}": "no such type"}})["fields"])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outputs, range(12))) == [[f"c{number}"] for number in range(12)]


def test_importing_the_package_is_light():
    code = "import sys, orchestration.lineage; print({'sqlglot', 'dbt', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
