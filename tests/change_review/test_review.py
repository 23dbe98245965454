import json
from dataclasses import replace
from types import SimpleNamespace

from orchestration.runs.change_review import review_change
from orchestration.runs.change_review.results import Effect, RowChanges
from orchestration.runs.query import query
from tests.change_review.pairs import column


def table(review, name):
    return next(entry for entry in review.models if entry.model == name)


def origins(review, field):
    model, name = field.split(".")
    found = column(table(review, model), name)
    return found.cause, [(origin.kind, origin.path) for origin in found.origins]


def test_the_totals_of_a_view_equal_a_querys(shop, reviews):
    view = table(reviews.mixed, "by_item")
    sql = "select sum(cost), sum(halves), count(distinct cost) from by_item"
    for side, number in (("before", 1), ("after", 3)):
        cost, halves = (vars(column(view, name)) for name in ("cost", "halves"))
        found = (cost[f"sum_{side}"], halves[f"sum_{side}"], cost[f"distinct_{side}"])
        assert [found] == query(shop.warehouse.generation(number), sql)[1]
    assert (column(view, "cost").sum_before, column(view, "cost").sum_after) == (60, 84)


def test_keys_come_from_tests_constraints_and_settings(reviews):
    assert {e.model: (e.key, e.key_source) for e in reviews.mixed.models if e.key} == {
        "landing.sales": (["id"], "declared"),
        "sales": (["month", "id"], "tested"),
        "by_item": (["item"], "tested"),
        "labels": (["m"], "declared"),
        "contacts": (["sale_id"], "guessed"),
    }


def test_only_the_readers_of_tables_that_differ_are_reached(reviews):
    served = {entry.model: entry.served for entry in reviews.edit.models if entry.differs}
    leaves = dict.fromkeys(["contacts", "labels", "new", "old", "stamped"], "leaf")
    assert served == {"sales": None, "by_item": "exposure", **leaves}
    assert [(e.name, e.owner, e.models) for e in reviews.edit.exposures] == [
        ("margins", "Finance", ["by_item"])
    ]
    assert reviews.edit.owners == ["@finance", "Finance"]


def test_a_column_is_traced_to_the_edit_or_the_delivery(reviews):
    assert origins(reviews.edit, "by_item.cost") == ("edit", [("edit", ["sales.cost", "by_item.cost"])])
    assert origins(reviews.edit, "by_item.halves") == (None, [])
    delivered = ("delivery", [("delivery", ["landing.sales.units", "sales.units", "by_item.halves"])])
    for review in (reviews.delivery, reviews.mixed, reviews.apart):
        assert origins(review, "by_item.halves") == delivered


def test_the_effects_are_told_apart_by_building_the_edit_alone(reviews):
    cost = column(table(reviews.apart, "sales"), "cost")
    assert (cost.cause, cost.by_edit, cost.by_delivery) == ("both", Effect(3, 60, 72), Effect(1, 72, 84))
    assert table(reviews.apart, "sales").by_delivery == RowChanges("", changed=1)
    assert (table(reviews.apart, "units").cause, table(reviews.mixed, "units").cause) == (
        "data",
        "data and rule",
    )


def test_otherwise_they_are_told_apart_only_in_periods_that_no_delivery_reaches(reviews):
    cost = column(table(reviews.mixed, "sales"), "cost")
    assert (cost.cause, cost.edit_periods, cost.by_edit) == ("edit or delivery", ["2026-01"], None)
    assert column(table(reviews.mixed, "by_item"), "cost").edit_periods == []


def test_the_clock_is_neither_the_edit_nor_the_delivery(reviews):
    for review, cause in ((reviews.edit, "edit"), (reviews.delivery, "delivery"), (reviews.apart, "both")):
        assert [column.cause for column in table(review, "stamped").columns] == [cause, "unknown"]
    assert table(reviews.apart, "stamped").by_delivery is None


def test_an_edit_changed_no_row_only_where_that_is_proved(reviews):
    assert {edit.model: edit.effect for edit in reviews.edit.edits} == {
        "sales": "changed",
        "labels": "changed",
        "items": "none",
        "units": "none",
        "log": "unknown",
        "contacts": "unknown",
    }
    [patch] = (edit.patch for edit in reviews.edit.edits if edit.model == "sales")
    assert patch[1] == "+select id, month, item, email, units, cost * 1.2 as cost"
    assert reviews.delivery.edits == []


def test_weakened_checks_and_unchecked_columns_are_listed(reviews):
    assert [(c.change, c.model, c.name, c.details) for c in reviews.edit.check_changes] == [
        ("removed", "by_item", "unique_by_item_item", []),
        ("removed", "labels", "not_null constraint (label)", []),
        ("loosened", "sales", "ceiling", ["max_value: 100 -> 500"]),
    ]
    assert reviews.delivery.check_changes == []
    # The test of `item` reads `cost` in its `where`, which does not check it.
    assert "by_item.cost" in reviews.edit.unchecked
    assert "sales.cost" not in reviews.edit.unchecked + reviews.edit.checked_for_null_only
    assert reviews.delivery.checked_for_null_only == ["sales.units"]


def test_restricted_values_and_what_is_made_of_them_are_masked(reviews):
    secret = column(table(reviews.apart, "contacts"), "secret")
    assert (secret.sum_after, secret.by_edit.sum_after, secret.relative_change) == ("***", "***", None)
    assert table(reviews.apart, "new").sample[0]["after"]["email"] == "***"
    assert "x.example" not in json.dumps(reviews.apart.to_json(), allow_nan=False)


def test_a_generation_of_an_earlier_weir_is_compared_without_its_outline(shop):
    session = shop.session()
    base, edited, _ = session.warehouse.kept().values()
    base.ledger = replace(base.ledger, outline={})
    review = review_change(session, base, edited)
    assert column(table(review, "sales"), "cost").sum_after == 72
    assert [(c.change, c.name) for c in review.check_changes] == [
        ("removed", "unique_by_item_item"),
        ("changed", "ceiling"),
    ]
    assert "An earlier weir" in review.notes[0]


def test_a_table_that_cannot_be_read_is_unknown(shop):
    session = shop.session()
    base, edited, _ = session.warehouse.kept().values()
    edited.ledger.tables["by_item"].identifier = "missing"
    review = review_change(session, base, edited)
    assert "could not be read" in table(review, "by_item").unknown
    assert [exposure.certain for exposure in review.exposures] == [False]
    assert table(review, "sales").unknown is None


def test_equal_generations_are_not_opened(shop):
    published = shop.warehouse.published()
    session = SimpleNamespace(warehouse=None)
    review = review_change(session, published, published)
    assert (review.models, review.edits, review.check_changes) == ([], [], [])
