"""`weir mutate` on a small shop whose answers are known."""

import json
import sys
from dataclasses import asdict

import pytest

from orchestration.cli.main import main
from orchestration.drills.mutate.results import ColumnMove, Move, load_mutants
from orchestration.errors import UsageError, WeirError
from tests.drills.mutate.known_answers import EXPECTED, only, shop_at


def files_of(space):
    """All but what is safe to delete, and the mutants' own results."""
    paths = (path for path in space.root.rglob("*") if path.is_file())
    return {
        path: path.read_bytes()
        for path in paths
        if not {"cache", "candidates.lock", "mutants.json", "mutants.lock"} & set(path.parts)
    }


@pytest.fixture(scope="module")
def mutated(tmp_path_factory):
    """The published shop, its files before it was mutated, and the result."""
    space = shop_at(tmp_path_factory.mktemp("mutated") / "shop")
    space.publish()
    return space, files_of(space), space.workspace.mutate()


@pytest.fixture
def run(mutated):
    return mutated[2]


@pytest.fixture
def shop(mutated, tmp_path):
    return mutated[0].copy(tmp_path / "shop")


@pytest.mark.parametrize(("model", "words", "line", "result", "caught_by"), EXPECTED)
def test_a_mutant_has_its_known_line_and_result(run, model, words, line, result, caught_by):
    mutant = only(run, model, words)
    assert (mutant.file, mutant.line) == (f"models/{model}.sql", line)
    assert (mutant.result, mutant.caught_by) == (result, caught_by)


def test_the_score_leaves_out_what_has_no_effect_or_is_invalid(run):
    results = [mutant.result for mutant in run.mutants]
    assert set(results) == {"caught", "survived", "no_effect", "invalid"}
    assert run.score == results.count("caught") / (results.count("caught") + results.count("survived"))
    assert run.exit_status == 0


def test_a_warning_catches_and_does_not_block(run):
    assert not only(run, "order_sizes", "window frame changed").blocks
    assert only(run, "customers", "coalesce removed").blocks


def test_a_survivor_gives_the_served_numbers_that_it_moves(run):
    example = {"key": {"region": "north"}, "before": 35, "after": 25}
    [move] = only(run, "customers", "`sum(amount)` becomes `max`").moves
    assert move == Move("regions", 2, 2, [ColumnMove("most", 1, 85, 75, example)])
    assert move.sentences() == [
        "most changes in 1 row, and its sum goes from 85 to 75 (region north: 35 becomes 25)"
    ]


def test_a_survivor_that_reaches_no_served_table_gives_the_last_that_it_changes(run):
    assert only(run, "customers", "inner join").moves == [Move("customers", 4, 3, served=False)]


def test_restricted_values_are_neither_given_nor_stored(mutated, run):
    for column in ("email", "salary"):
        assert only(run, "top_earners", f"max({column})").moves[0].columns == [ColumnMove(column, 2)]
    stored = (mutated[0].root / ".weir/mutants.json").read_text()
    for text in (json.dumps(asdict(run)), stored):
        assert not any(value in text for value in ("secret.example", "71001", "72002", "146006", "144004"))
    assert "north" not in stored, "a column may be restricted later"


def test_nothing_is_published_or_changed(mutated):
    space, before, _ = mutated
    assert files_of(space) == before


def current(space):
    project = space.session().project
    return {each.model: each.is_current(project) for each in load_mutants(space.workspace) if each.mutants}


def test_the_results_are_stored_and_outlive_pruning(shop, run):
    stored = [mutant for each in load_mutants(shop.workspace) for mutant in each.mutants]
    assert sorted(map(repr, stored)) == sorted(repr(mutant.without_values()) for mutant in run.mutants)
    shop.edit("seeds/raw_orders.csv", "2500", "2600")
    shop.publish()
    shop.warehouse.prune(1)
    assert current(shop) == dict.fromkeys((mutant.model for mutant in run.mutants), True)


@pytest.mark.parametrize(
    ("path", "old", "new", "stale"),
    [
        ("models/regions.sql", "max(spent)", "sum(spent)", "regions customers paid_orders stg_orders"),
        ("models/paid_orders.sql", "> 0", "> 1", "customers paid_orders stg_orders"),
        ("macros/dollars.sql", "100.0", "10.0", "stg_orders"),
        ("models/schema.yml", "[not_null]", "[]", "customers paid_orders stg_orders"),
        ("models/schema.yml", "amount: 50", "amount: 51", "order_sizes stg_orders"),
        (
            "models/schema.yml",
            "first_customer < 4",
            "first_customer < 5",
            "regions customers paid_orders stg_orders",
        ),
    ],
)
def test_an_edit_of_a_model_or_of_what_guards_it_puts_its_results_out_of_date(shop, path, old, new, stale):
    shop.edit(path, old, new)
    found = current(shop)
    assert set(stale.split()) <= {model for model, is_current in found.items() if not is_current}
    assert found["top_earners"]


def test_a_newer_format_is_refused_and_a_damaged_file_counts_as_none(shop):
    shop.write(".weir/mutants.json", '{"format": 2}')
    with pytest.raises(WeirError, match="newer weir"):
        shop.workspace.mutate()
    assert (shop.root / ".weir/mutants.json").read_text() == '{"format": 2}'
    shop.write(".weir/mutants.json", '{"format": 1, "mod')
    assert load_mutants(shop.workspace) == []


def test_select_mutates_one_model_with_its_readers_checks_and_keeps_the_other_results(shop, run):
    shop.edit("models/schema.yml", "data_type: double}", "data_type: double, data_tests: [unique]}")
    (shop.root / "models/late_orders.sql").unlink()
    selected = shop.workspace.mutate("customers", min_score=0.9)
    assert {mutant.model for mutant in selected.mutants} == {"customers"}
    mutant = only(selected, "customers", "`order_id` stands in")
    assert (mutant.caught_by, mutant.caught_at) == (["unique_regions_most"], "regions")
    assert (selected.score, selected.exit_status) == (0.6, 1)
    found = current(shop)
    assert found.keys() == {mutant.model for mutant in run.mutants} - {"late_orders"}
    assert found["customers"] and not found["regions"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "custmers"}, "custmers"),
        ({"select": "raw_orders"}, "Only models"),
        ({"min_score": 90}, "90"),
    ],
)
def test_a_bad_option_is_refused(mutated, options, message):
    with pytest.raises(UsageError, match=message):
        mutated[0].workspace.mutate(**options)


def test_the_command_prints_survivors_and_exits_by_the_least_score(shop, monkeypatch, capsys):
    def weir(*options):
        monkeypatch.setattr(sys, "argv", ["weir", "-C", str(shop.root), "mutate", "-s", "regions", *options])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, capsys.readouterr().out

    status, out = weir("--min-score", "0.6")
    assert status == 1
    assert "models/regions.sql:1  survived\n  aggregate swapped: `max(spent)` becomes `min`" in out
    assert "regions: most changes in 2 rows, and its sum goes from 85 to 7" in out
    assert "Score 0.50: the checks catch 1 of 2 mutants." in out
    status, out = weir("--min-score", "0.5", "--json")
    result, keys = json.loads(out), ("model", "line", "result", "caught_by")
    assert (status, result["score"]) == (0, 0.5)
    assert [[mutant[key] for key in keys] for mutant in result["mutants"]] == [
        ["regions", 1, "caught", ["check constraint (first_customer)"]],
        ["regions", 1, "survived", []],
    ]
