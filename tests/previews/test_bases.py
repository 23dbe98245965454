"""Previews on a copy of a published file, and on another target."""

import shutil

import duckdb
import pytest

from orchestration.errors import UsageError
from tests.previews.support import FILES, PROFILE, Previewed, column

MORE = {
    "models/more.yml": """
        sources:
          - {name: crm, schema: main, tables: [{name: people}]}
          - name: files
            tables: [{name: rates, config: {meta: {external_location: rates.csv}}}]
        """,
    "models/reach.sql": """
        select (select count(*) from {{ source('crm', 'people') }}) as people,
               (select max(rate) from {{ source('files', 'rates') }}) as rate
        """,
    "models/goal.sql": "select * from 'goal.csv'",
    "models/sample.sql": "from {{ ref('sales') }} {% if target.name != 'prod' %} where id < 3 {% endif %}",
    "models/sampled.sql": "select count(*) as sales from {{ ref('sample') }}",
}


def add_people(path, count):
    with duckdb.connect(path) as connection:
        connection.execute(f"create table people as from range({count})")


@pytest.fixture(scope="module")
def production(build_once):
    """Its data is in landing files, in the profile's file, and in files that are read where they are."""

    def build(folder):
        space = Previewed.of(folder, FILES | MORE | {"rates.csv": "rate\n2\n", "goal.csv": "goal\n9\n"})
        add_people(folder / "prod.duckdb", 7)
        space.publish()

    return Previewed(build_once("production", build).root)


@pytest.fixture
def clone(production, tmp_path):
    """What CI has: the code, and a download of the warehouse."""
    code = {path: text for path, text in (FILES | MORE).items() if not path.startswith("landing/")}
    space = Previewed.of(tmp_path / "clone", code)
    shutil.copyfile(production.root / "warehouse.duckdb", space.root / "warehouse.duckdb")
    return space


def test_a_fresh_clone_takes_its_data_from_the_file(clone):
    base = clone.root / "warehouse.duckdb"
    clone.multiply_sales(3)
    clone.write("landing/orders/2026-04.csv", "id,day,amount\n5,2026-04-01,1\n")
    before = clone.outside_previews()
    result = clone.preview("ci", base=base)
    assert (result.outcome, result.publishable, result.target_differences) == ("ready", False, [])
    assert set(result.built) == {"sales", "total", "totals_seen", "sample", "sampled"}
    assert result.landed == {"landing.orders": ["2026-04"]}
    amount = column(result, "sales", "amount")
    assert (amount.sum_before, amount.by_edit.sum_after, amount.sum_after) == (100, 300, 303)
    assert clone.in_preview("ci", "from reach, goal") == [(7, 2, 9)]
    assert result.stale == []
    assert not any("has no rows" in notice for notice in result.notices)
    assert clone.outside_previews() == before | {".weir/.gitignore": b"*\n"}

    base.unlink()
    assert column(clone.workspace.diff(preview="ci"), "total", "amount").sum_before == 100
    assert "Its base is a copy" in clone.publish_preview("ci").error.cause


def test_what_differs_for_the_target_alone_is_named(production, tmp_path):
    space = Previewed(production.copy(tmp_path / "store").root)
    add_people(space.root / "dev.duckdb", 1)
    space.edit("models/goal.sql", "*", "goal + 1 as goal")
    result = space.preview("mine", base="prod", target="dev")
    assert result.target_differences == [
        {"model": "sample", "alone": True},
        {"model": "sampled", "alone": True},
    ]
    assert "For that reason alone, these differ: sample, sampled." in result.notes[0]
    assert {entry.model for entry in result.models} == {"sample", "sampled", "goal"}
    assert set(result.built) == {"sample", "sampled", "goal", "total"}
    assert {edit.model for edit in result.edits} == {"goal"}
    for review in (result, space.workspace.diff(preview="mine")):
        assert {e.model: e.cause for e in review.models} == {
            "sample": "target",
            "sampled": "target",
            "goal": "rule",
        }
        assert (column(review, "sampled", "sales").cause, review.stale) == ("target", [])
    assert result.check_changes == []
    assert space.in_preview("mine", "from mine.reach") == [(7, 2)]
    assert "another target's" in space.publish_preview("mine", target="dev").error.cause
    assert space.workspace.last_run[0] is None


@pytest.mark.slow
def test_a_target_that_the_profile_lacks_is_judged_by_the_code(clone):
    clone.write("rates.csv", "rate\n2\n")
    clone.write("goal.csv", "goal\n9\n")
    clone.write("profiles.yml", PROFILE.replace("prod", "ci"))
    clone.edit(
        "models/sources.yml",
        "period: day}}}\n        columns",
        "period: day, trim: false}}}\n        columns",
    )
    result = clone.preview("ci", base=clone.root / "warehouse.duckdb")
    assert [each["model"] for each in result.target_differences] == ["sample", "sampled"]
    assert any("cannot be read as prod" in note for note in result.notes)
    assert any("3 of its files are not here" in note for note in result.notes)
    assert clone.in_preview("ci", "from total") == [(100,)]


def cut_short(path, published):
    path.write_bytes(published.read_bytes()[:20_000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path, _: None, "neither a target nor a file"),
        (lambda path, _: path.mkdir(), "neither a target nor a file"),
        (lambda path, _: path.write_text("id\n1\n"), "cannot be read"),
        (lambda path, _: path.touch(), "cannot be read"),
        (cut_short, "cannot be read"),
        (lambda path, _: add_people(path, 1), "holds no ledger"),
    ],
)
def test_a_bad_base_is_refused(store, tmp_path, make, cause):
    make(tmp_path / "base.duckdb", store.root / "warehouse.duckdb")
    with pytest.raises(UsageError, match=cause):
        store.workspace.preview("bad", base=str(tmp_path / "base.duckdb"))
    assert store.workspace.previews() == []


def test_a_target_that_has_published_nothing_is_no_base(store):
    with pytest.raises(UsageError, match="has published nothing"):
        store.workspace.preview("bad", base="dev")
