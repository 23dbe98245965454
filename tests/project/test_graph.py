import pytest

from orchestration.core import graph
from orchestration.errors import WeirError

MODELS = "dbt_project/models/meters"


@pytest.mark.parametrize(
    ("order", "violations", "affected"),
    [
        (
            "raw_reading,screened,deduplicated,consumption,region_period,region_serving,freshness,"
            "subscriber_yearly,type_period,region_type,correction",
            1,
            7,
        ),
        (
            "subscriber_yearly,screened,region_period,region_serving,region_type,correction,raw_reading,"
            "freshness,deduplicated,type_period,consumption",
            5,
            10,
        ),
    ],
)
def test_hand_kept_orders(published_sample, order, violations, affected):
    audit = published_sample.weir("graph", "--order", order, "--json", status=1).json
    assert (len(audit["violations"]), len(audit["affected"])) == (violations, affected)


def test_the_resolved_order_breaks_no_edge(published_meters):
    resolved = published_meters.weir("graph", "--json").json
    assert (len(resolved["order"]), len(resolved["edges"])) == (11, 13)
    assert (
        published_meters.weir("graph", "--order", ",".join(resolved["order"]), "--json").json["violations"]
        == []
    )


def test_a_walk_lists_each_name_once_and_the_nearest_first():
    children = {"a": ["b", "c"], "b": ["d"], "c": ["a", "d"], "d": [], "e": ["a"]}
    assert graph.walk(children, ["a"]) == graph.walk(children.get, ["a"]) == ["a", "b", "c", "d"]


def test_depth_is_the_longest_path_without_unknown_parents_or_cycles():
    parents = {"c": ["a", "b"], "b": ["a", "b"], "a": ["gone"], "x": ["c", "y"], "y": ["x"]}
    assert graph.depths(parents) == {"a": 0, "b": 1, "c": 2, "x": 3, "y": 4}


def test_an_order_with_a_wrong_name_is_refused():
    with pytest.raises(WeirError, match="Did you mean 'screened'"):
        graph.audit({"screened": []}, ["screend"])


def test_a_cycle_is_refused_before_anything_is_built(meters):
    meters.edit(
        f"{MODELS}/correction.sql", "recency = 1", "recency = 1 and exists (from {{ ref('region_serving') }})"
    )
    result = meters.run()
    message = str(result.error)
    assert (result.exit_status, result.built, result.generation) == (2, {}, 1)
    assert "region_serving -> correction" in message
    assert "3 ordered before it: raw_reading, screened, deduplicated" in message
    assert "8 cannot be ordered" in message


def test_a_read_by_name_is_refused_and_a_namesake_is_not(meters):
    path = f"{MODELS}/subscriber_yearly.sql"
    meters.edit(path, "group by", "where exists (from region_serving) group by")
    error = meters.run().error
    assert error.place == path
    assert "region_serving -> subscriber_yearly" in error.cause
    assert "affected: subscriber_yearly" in error.cause
    assert "{{ ref('region_serving') }}" in error.fix

    meters.edit(
        path,
        "select subscriber",
        "with region_serving as (select 'from freshness') -- from screened\nselect subscriber",
    )
    assert meters.publish().built == {"subscriber_yearly": []}
