"""Mutants on Trino give what they give on DuckDB."""

import pytest

from tests.drills.mutate.known_answers import EXPECTED, only, shop_at

pytestmark = pytest.mark.trino


@pytest.mark.extended
def test_the_shop_gives_the_known_answers_and_leaves_no_schema(cluster, tmp_path):
    space = shop_at(tmp_path / "shop")
    # Trino has no check constraints, and subtracts dates to an interval.
    (space.root / "models/late_orders.sql").unlink()
    space.edit("models/schema.yml", "{contract: {enforced: true}}", "{}")
    schema, models = cluster.adopt(space), ["paid_orders", "daily", "order_sizes"]
    run = space.workspace.mutate(models)
    for model, words, *expected in EXPECTED:
        if model in models:
            mutant = only(run, model, words)
            assert [mutant.line, mutant.result, mutant.caught_by] == expected, mutant
    [move] = only(run, "order_sizes", "`amount >= 10` has `>`").moves
    assert move.sentences() == ["size changes in 1 row (order_id 11: medium becomes small)"]
    assert not [name for (name,) in cluster.rows("show schemas") if name.startswith(f"{schema}_")]
