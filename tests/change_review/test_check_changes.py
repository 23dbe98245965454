from types import SimpleNamespace

import pytest

from orchestration.core.ledger import Ledger
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.tables import TableLineage
from orchestration.runs.change_review.check_changes import compare_checks, direction
from orchestration.runs.outline import CheckOutline, ModelOutline, Outline


@pytest.mark.parametrize(
    ("test", "name", "stricter", "looser"),
    [
        ("unique", "severity", "error", "warn"),
        ("unique", "where", None, "id > 0"),
        ("unique", "error_if", None, "> 10"),
        ("unique", "error_if", ">= 10", ">10"),
        ("ceiling", "max_value", 200, 200.5),
        ("dbt_utils.accepted_range", "min_value", 0, -1),
        ("dbt_utils.accepted_range", "max_value", 9, None),
        ("row_ratio", "tolerance", 0.02, 0.2),
        ("min_rows", "rows", 10, 1),
        ("accepted_values", "values", ["a"], ["a", "b"]),
        ("dbt_utils.not_accepted_values", "values", ["a", "b"], ["a"]),
        ("key_unique", "columns", ["id"], ["id", "day"]),
    ],
)
def test_a_setting_is_loosened_one_way_and_tightened_the_other(test, name, stricter, looser):
    assert direction(name, stricter, looser, test) == "loosened"
    assert direction(name, looser, stricter, test) == "tightened"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("where", "a > 0", "b > 0"),
        ("max_value", 1, "{{ var('most') }}"),
        ("error_if", "> 1", "= 5"),
        ("to", "a", "b"),
    ],
)
def test_a_direction_that_cannot_be_shown_is_not_claimed(name, old, new):
    assert direction(name, old, new, "test") == "changed"


def version(*checks, classes=None):
    graph = FieldGraph.of([TableLineage("m", {"email": "VARCHAR"}, classes=classes or {})])
    outline = Outline({"m": ModelOutline()}, list(checks))
    return SimpleNamespace(tables={"m": None}, ledger=Ledger(), outline=outline, graph=graph)


def test_a_check_is_recognised_under_a_new_name():
    def accepted(*values):
        return CheckOutline(
            "_".join(values), "m", "test", "accepted_values", ["s"], settings={"values": [*values]}
        )

    before = version(accepted("a"), CheckOutline("old", "m", rule="1"), CheckOutline("sql", "m", rule="2"))
    after = version(
        accepted("a", "b"), CheckOutline("new", "m", rule="1"), CheckOutline("sql", "m", rule="3")
    )
    assert [(c.change, c.name, c.details) for c in compare_checks(before, after)] == [
        ("loosened", "a_b", ["values: gains b"]),
        ("changed", "sql", ["its SQL changed"]),
    ]


def test_a_lower_classification_counts_as_loosened():
    restricted, public = version(classes={"email": "restricted"}), version()
    assert [change.details for change in compare_checks(restricted, public)] == [
        ["email: restricted -> public"]
    ]
    assert compare_checks(public, restricted) == []
