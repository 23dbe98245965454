import pytest

from tests.parity.profiles import ONE_TARGET, load
from tests.support import Space

FILES = ONE_TARGET | {
    "models/sources.yml": """
        sources:
          - {name: raw, schema: main, tables: [{name: there}, {name: absent}, {name: unused}]}
          - {name: landing, tables: [{name: files, config: {meta: {weir: {seperator: ";"}}}}]}
    """,
    "models/good.sql": "select * from {{ source('raw', 'there') }}",
    "models/needs.sql": "select * from {{ source('raw', 'absent') }}",
    "models/hidden.sql": "select * from main.good",
    "models/elsewhere.sql": "{{ config(database='other') }} select 1 as n",
    "models/misspelt.sql": "{{ config(meta={'weir': {'perod': 'day'}}) }} select 1 as n",
    "models/broken.sql": "{% if execute %}{{ exceptions.raise_compiler_error('no') }}{% endif %} select 1 as n",
    "models/broken_too.sql": "{% if execute %}{{ nothing() }}{% endif %} select * from {{ ref('broken') }}",
    "models/odd.sql": "{{ config(meta={'weir': {'team': 'x'}}) }} select '{{ invocation_id }}' as n",
    "models/live.sql": "{{ config(materialized='view') }} select current_date as today",
}
BLOCKING = ["broken", "broken_too", "elsewhere", "hidden", "landing.files", "misspelt", "raw.absent"]


def test_one_pass_lists_every_obstacle_and_a_run_points_to_it(tmp_path):
    space = Space.of(tmp_path, FILES)
    load(space, "create table there as select 1 as n")
    problems = space.weir("doctor", "--json", status=1).json["problems"]
    assert sorted(problem["model"] for problem in problems if problem["blocking"]) == BLOCKING
    # The one with no model says that landing/files/ is missing.
    assert sorted(str(problem["model"]) for problem in problems if not problem["blocking"]) == [
        "None",
        "live",
        "odd",
        "odd",
    ]
    assert all(problem["cause"] and problem["fix"] for problem in problems)
    assert "7 problems stop a run." in space.weir("doctor", status=1).out
    assert "`weir doctor` lists this and" in space.run().error.fix
    assert not (tmp_path / "warehouse.duckdb").exists()


@pytest.mark.slow
def test_a_project_that_dbt_cannot_parse_is_one_problem(tmp_path):
    space = Space.of(tmp_path, {"models/a.sql": "select * from {{ ref('nothing') }}"})
    [problem] = space.weir("doctor", "--json", status=1).json["problems"]
    assert (problem["blocking"], problem["place"]) == (True, "models/a.sql")


@pytest.mark.slow
def test_the_sample_has_no_problem(published_sample, tmp_path):
    assert published_sample.copy(tmp_path / "sample").weir("doctor", "--json").json == {"problems": []}
