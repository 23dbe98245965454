"""Models and checks that cannot simply be replayed."""

import json
from dataclasses import asdict

import pytest

from orchestration.errors import WeirError
from tests.drills.mutate.known_answers import only
from tests.support import Space

pytestmark = pytest.mark.slow

FILES = {
    "seeds/sales.csv": "id,shop,amount\n1,a,10\n2,a,30\n3,b,5\n",
    "models/for_python.sql": "select shop, sum(amount) as total from {{ ref('sales') }} group by 1",
    "models/doubled.py": """
        def model(dbt, session):
            return dbt.ref("for_python").project("shop, total * 2 as total")
    """,
    "tests/doubled_reaches_80.sql": "select 1 from {{ ref('doubled') }} having max(total) < 80",
    "models/for_history.sql": "select shop, min(amount) as least from {{ ref('sales') }} group by 1",
    "snapshots/history.sql": """
        {% snapshot history %}
        {{ config(unique_key='shop', strategy='check', check_cols='all') }}
        select * from {{ ref('for_history') }}
        {% endsnapshot %}
    """,
    "models/for_pivot.sql": "select shop from {{ ref('sales') }} where amount = 5",
    "models/pivoted.sql": """
        {% set shops = run_query('select distinct shop from ' ~ ref('for_pivot')) %}
        select {{ shops | length if execute else 0 }} as shops
    """,
    "tests/one_shop.sql": "select * from {{ ref('pivoted') }} where shops <> 1",
    "models/stamped.sql": "select id, uuid() as mark, now() as seen, coalesce(shop, '?') as shop from {{ ref('sales') }}",
    "models/latest.sql": """
        select shop, amount
        from {{ ref('sales') }}
        qualify row_number() over (partition by shop order by id desc) = 1
    """,
    "models/pairs.sql": "select a.x from range(600) a(x) join range(600) b(x) on a.x = b.x",
    "models/unique_pairs.sql": "select a.x from range(600) a(x) join range(600) b(x) on a.x = b.x",
    "models/keyed.sql": """
        {{ config(materialized='incremental', unique_key='id') }}
        select id, amount from {{ ref('sales') }}
        {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
    """,
    "models/secret.sql": "select id from {{ ref('sales') }} where shop <> '{{ env_var('SHOP_TOKEN') }}'",
    "models/inner_step.sql": "{{ config(materialized='ephemeral') }}\nselect id, coalesce(amount, 0) as n from {{ ref('sales') }}",
    "models/outer_step.sql": "{{ config(materialized='ephemeral') }}\nselect id from {{ ref('inner_step') }} where n = 5",
    "models/stepped.sql": "with ids as (select * from {{ ref('outer_step') }})\nselect min(id) as id from ids",
    "models/priced_v2.sql": "select max(amount) as top from {{ ref('sales') }}",
    "models/hooked.sql": """
        {{ config(post_hook="update {{ this }} set top = 0") }}
        select max(amount) as top from {{ ref('sales') }}
    """,
    "models/schema.yml": """
        models:
          - name: latest
            columns:
              - {name: shop, data_tests: [unique]}
              - {name: amount, data_tests: [{accepted_values: {name: fails_already, arguments: {values: [0]}}}]}
          - name: unique_pairs
            config: {meta: {weir: {drift: {severity: warn}}}}
            columns: [{name: x, data_tests: [unique]}]
          - name: outer_step
            columns: [{name: id, data_tests: [{accepted_values: {name: only_three, arguments: {values: [3]}}}]}]
          - name: priced
            versions: [{v: 2}]
    """,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    space = Space.of(tmp_path_factory.mktemp("kinds"), FILES)
    windows = "\ufeff-- é\r\n\r\nselect id\r\nfrom {{ ref('sales') }}\r\nwhere amount = 5\r\n"
    (space.root / "models/windows.sql").write_bytes(windows.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_TOKEN", "hunter2")
        return space.workspace.mutate()


@pytest.mark.parametrize(
    ("model", "words", "line", "result", "caught_by"),
    [
        ("for_python", "aggregate swapped", 1, "caught", ["doubled_reaches_80"]),
        ("for_history", "aggregate swapped", 1, "survived", []),
        ("for_pivot", "filter dropped", 1, "caught", ["one_shop"]),
        ("stamped", "coalesce removed", 1, "no_effect", []),
        ("latest", "filter dropped", 3, "caught", ["unique_latest_shop"]),
        ("latest", "window order changed", 3, "survived", []),
        ("pairs", "join condition dropped", 1, "invalid", []),
        ("unique_pairs", "join condition dropped", 1, "caught", ["unique_unique_pairs_x"]),
        ("keyed", "filter dropped", 3, "no_effect", []),
        ("inner_step", "coalesce removed", 2, "no_effect", []),
        ("outer_step", "filter dropped", 2, "caught", ["only_three"]),
        ("stepped", "aggregate swapped", 2, "no_effect", []),
        ("priced_v2", "aggregate swapped", 1, "survived", []),
        ("hooked", "aggregate swapped", 2, "no_effect", []),
        ("windows", "filter dropped", 5, "survived", []),
    ],
)
def test_a_mutant_has_its_known_line_and_result(run, model, words, line, result, caught_by):
    mutant = only(run, model, words)
    assert (mutant.line, mutant.result, mutant.caught_by) == (line, result, caught_by)


def test_a_snapshot_is_compared_without_its_times(run):
    [move] = only(run, "for_history", "aggregate swapped").moves
    assert (move.model, [column.name for column in move.columns]) == ("history", ["least"])


def test_what_the_score_leaves_out_is_named(run):
    assert {each.name: each.why for each in run.not_mutated}["doubled"] == "it is a Python model"
    assert [each.name for each in run.checks_not_counted] == [
        "fails_already on latest",
        "drift on unique_pairs",
    ]
    assert "grows from 600 rows" in only(run, "pairs", "join condition dropped").why


def test_a_variable_of_the_environment_is_not_quoted(run):
    assert "shop <> ***" in only(run, "secret", "filter dropped").defect
    assert "hunter2" not in json.dumps(asdict(run))


def test_a_model_that_is_broken_already_is_an_error_and_not_a_catch(tmp_path):
    space = Space.of(tmp_path, {"models/broken.sql": "select max(nothing) as top from range(3)"})
    with pytest.raises(WeirError, match="broken"):
        space.workspace.mutate()
    assert not (tmp_path / ".weir/mutants.json").exists()
