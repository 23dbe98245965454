import html
import json
from dataclasses import replace
from types import SimpleNamespace

from orchestration.runs.change_review import review_change, to_markdown
from orchestration.runs.change_review.results import Effect, RowChanges
from orchestration.runs.query import query
from tests.change_review.pairs import column


def table(review, name):
    return next(entry for entry in review.models if entry.model == name)


def text_of(review):
    return html.unescape(to_markdown(review))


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
    assert {e.model: (e.key, e.key_source) for e in reviews.mixed.models if e.key}.items() >= {
        "landing.sales": (["id"], "declared"),
        "sales": (["month", "id"], "tested"),
        "by_item": (["item"], "tested"),
        "labels": (["m"], "declared"),
        "contacts": (["sale_id"], "guessed"),
    }.items()


def test_only_the_readers_of_tables_that_differ_are_reached(reviews):
    served = {entry.model: entry.served for entry in reviews.edit.models if entry.differs}
    leaves = dict.fromkeys(["by_name", "contacts", "costs", "gone", "gross", "net", "new", "old"], "leaf")
    assert served == {"sales": None, "labels": None, "by_item": "exposure", "stamped": "exposure", **leaves}
    assert [(e.name, e.owner, e.models, e.removed) for e in reviews.edit.exposures] == [
        ("margins", "Finance", ["by_item"], False),
        ("wall", "Web", ["stamped"], True),
    ]
    assert reviews.edit.owners == ["@finance", "Finance", "Web"]
    assert "`wall` (removed by this change)" in text_of(reviews.edit)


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
    for review, cause in (
        (reviews.edit, "edit"),
        (reviews.delivery, "delivery"),
        (reviews.apart, "edit or delivery"),
    ):
        assert [column.cause for column in table(review, "stamped").columns] == [cause, "unknown"]


def test_no_split_is_claimed_for_what_cannot_be_built_twice(reviews):
    for entry in (table(reviews.apart, name) for name in ("stamped", "costs")):
        assert (entry.by_edit, entry.by_delivery, column(entry, "cost").by_edit) == (None, None, None)
    assert any("not told from" in note and "`costs`, `stamped`" in note for note in reviews.apart.notes)


def test_a_table_that_keeps_its_rows_is_said_to_hold_an_edit_back(reviews):
    for review in (reviews.edit, reviews.apart):
        [refresh, snapshots] = (note for note in review.notes if "built before an edit" in note)
        assert refresh.endswith("`log`, `appended`.")
        assert snapshots.endswith("`costs`.")
    assert not any("built before an edit" in note for note in reviews.delivery.notes)
    assert [c.cause for c in table(reviews.apart, "appended").columns] == ["delivery", "both"]
    assert any("kept, with their history: `gone`" in note for note in reviews.edit.notes)
    assert "its older rows were built by earlier code" in text_of(reviews.edit)


def test_an_edit_and_a_delivery_that_cancel_out_are_listed(reviews):
    for name in ("net", "gross"):
        units = column(table(reviews.apart, name), "units")
        assert (units.cancelled, units.by_edit, units.by_delivery) == (True, Effect(1, 6, 5), Effect(1, 5, 6))
        assert f"| `{name}.units` | 6 | 6 | cancels out | the edit -1" in text_of(reviews.apart)
    assert not column(table(reviews.apart, "gross"), "most").cancelled


def test_a_join_that_moved_no_row_is_not_blamed_for_a_copied_column(reviews):
    assert [kind for kind, _ in origins(reviews.mixed, "joined.units")[1]] == ["delivery"]


def test_a_step_that_changes_the_schema_says_so(reviews):
    assert len(table(reviews.apart, "by_name").schema_by["delivery"]) == 2
    assert "by the delivery: 2 columns of the schema changed" in text_of(reviews.apart)


def test_names_that_are_restricted_values_are_shown_nowhere(shop, reviews, tmp_path):
    for name in ("by_email", "by_name", "copied"):
        first, *others = (c.name for c in table(reviews.delivery, name).columns)
        assert first == "item"
        assert len(set(others)) == 4
        assert all(other.startswith("(restricted name ") for other in others)
    workspace = shop.workspace
    workspace.report(tmp_path / "report.html")
    checks = json.dumps([check.to_json() for check in shop.ledger.checks])
    for text in ((tmp_path / "report.html").read_text(), json.dumps(workspace.openlineage()), checks):
        assert "(restricted name 1)" in text
        assert "x.example" not in text


def test_an_edit_changed_no_row_only_where_that_is_proved(reviews):
    assert {edit.model: edit.effect for edit in reviews.edit.edits} == {
        "sales": "changed",
        "labels": "changed",
        "items": "none",
        "units": "none",
        "log": "unknown",
        "contacts": "unknown",
        "net": "unknown",
        "gross": "unknown",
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
    assert any("An earlier weir" in note for note in review.notes)


def test_a_table_that_cannot_be_read_is_unknown(shop):
    session = shop.session()
    base, edited, _ = session.warehouse.kept().values()
    edited.ledger.tables["by_item"].identifier = "missing"
    review = review_change(session, base, edited)
    assert "could not be read" in table(review, "by_item").unknown
    assert [exposure.certain for exposure in review.exposures] == [False, True]
    assert table(review, "sales").unknown is None


def test_equal_generations_are_not_opened(shop):
    published = shop.warehouse.published()
    session = SimpleNamespace(warehouse=None)
    review = review_change(session, published, published)
    assert (review.models, review.edits, review.check_changes) == ([], [], [])
