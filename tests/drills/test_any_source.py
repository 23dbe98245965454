"""Drills on seeds, on the profile's own tables, on files and on an attached database, and on models alone."""

import duckdb
import pytest

from orchestration.defs.location import build_definitions
from orchestration.drills.results import DrillRequest
from orchestration.drills.run import open_drills
from orchestration.drills.sources import choose_sources, find_source
from orchestration.errors import UsageError
from tests.drills.shop import build, users_files
from tests.support import Space

TOTAL, FEBRUARY = sum(range(100, 130)), sum(range(101, 130, 3))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build(tmp_path_factory.mktemp("drills") / "shop")


def totals(space, request):
    """Run drills, and give each one's verdict, or for a blind spot the total that its output would have had."""
    found = {}

    def note(trial):
        [(total,)] = trial.faulty.database.fetch(f"select sum(amount) from {trial.reached[-1].relation}")
        found[trial.drill.source, trial.drill.name] = total

    with open_drills(space.workspace, request) as drilling:
        drills = drilling.run(note).drills
    return {(d.source, d.name): found.get((d.source, d.name)) or d.skipped or d.verdict for d in drills}


def test_a_fault_reaches_the_models_of_every_kind_of_source_and_none_of_the_users_files(shop):
    before = users_files(shop)
    found = {source: total for (source, _), total in totals(shop, DrillRequest(["unit_changed"])).items()}
    whole = ["seeded", "raw.keyed", "crm.sales", "files.plain", "files.typed", "files.lines", "files.fixed"]
    assert found == dict.fromkeys(whole, TOTAL * 1000) | {
        "raw.sales": TOTAL + FEBRUARY * 999,
        "raw.empty": "raw.empty has no rows to corrupt.",
    }
    assert users_files(shop) == before


@pytest.mark.slow
@pytest.mark.extended
@pytest.mark.parametrize("source", ["seeded", "files.plain", "files.lines", "crm.sales", "raw.keyed"])
def test_each_fault_is_the_same_whatever_brings_the_rows(shop, source):
    cash = sum(100 + n for n in range(30) if n // 7 % 3 == 1)
    twice = "Its database refuses a second row with the same id." if source == "raw.keyed" else None
    assert list(totals(shop, DrillRequest(source=source)).values())[:6] == [
        TOTAL - sum(range(100, 106)),
        twice or TOTAL + sum(range(100, 109)),
        "blocked",
        TOTAL * 1000,
        TOTAL - cash,
        "blocked",
    ]


def test_a_renamed_column_leaves_the_other_periods_of_a_table_as_they_are(shop):
    assert totals(shop, DrillRequest(["schema_changed"], "raw.sales")) == {
        ("raw.sales", "schema_changed"): TOTAL - FEBRUARY
    }


@pytest.mark.parametrize(
    ("source", "name", "reason"),
    [("raw.keyed", "duplicated", "refuses a second row"), ("files.fixed", "type_drift", "sets the columns")],
)
def test_a_fault_that_could_not_arrive_is_refused(shop, source, name, reason):
    with pytest.raises(UsageError, match=reason):
        shop.workspace.drill(name, source=source)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("seeded", "seeded"),
        ("over_seed.sales", "seeded"),
        ("keyed", "raw.keyed"),
        ("RAW.unread", "raw.unread"),
    ],
)
def test_a_source_is_found_by_any_of_its_names(shop, name, found):
    assert find_source(shop.session().project, name).name == found


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"source": "sales"}, "Several sources have a table 'sales'"),
        ({"source": "raw.sails"}, "Did you mean 'raw.sales'"),
        ({"source": "of_seeded"}, "--model of_seeded"),
        ({"source": "seeded", "every_source": True}, "about one table"),
    ],
)
def test_a_name_that_is_no_source_is_refused(shop, asked, message):
    with pytest.raises(UsageError, match=message):
        choose_sources(shop.session(), DrillRequest(**asked))


def test_every_source_is_drilled_unless_drills_are_named_where_there_are_landing_files(published_sample):
    def chosen(**asked):
        return [node.name for node in choose_sources(published_sample.session(), DrillRequest(**asked))[0]]

    every = ["landing.readings", "landing.corrections", "landing.payments", "landing.regions"]
    assert chosen() == chosen(names=["duplicated"], every_source=True) == [*every, "work_order_events"]
    assert chosen(names=["duplicated"]) == chosen(period="2026-03") == ["landing.readings"]
    assert chosen(model="crew_hours") == ["work_order_events"]


def test_rule_drills_need_no_source(tmp_path):
    space = Space.of(
        tmp_path, {"models/rates.sql": "select date '2026-03-31' as day, 9.99::decimal(3, 2) as rate"}
    )
    run = space.workspace.drill()
    assert (run.source, run.chosen, run.sources, run.exit_status) == (None, {}, [], 1)
    assert [(d.name, d.source, d.model, d.verdict) for d in run.drills] == [
        ("shifted_period", None, "rates", "BLIND SPOT"),
        ("scaled_measure", None, "rates", "BLIND SPOT"),
    ]
    with pytest.raises(UsageError, match="read no source or seed"):
        space.workspace.drill("duplicated")


AWKWARD = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        on-run-start: "create schema if not exists raw; create or replace table raw.hooked as from 'data/a.csv'"
        on-run-end: "copy (select 1) to 'written.csv'"
        seeds: {+delimiter: ";", +column_types: {zip: varchar, Preis: "decimal(3,2)"}}
    """,
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
    "data/a.csv": "id,amount\n1,5\n2,6\n",
    "seeds/prices.csv": '\ufeffzip;Preis;"a;b {{ x }}"\n007;1.50;"x;y"\n008;2.25;\n',
    "models/sources.yml": """
        sources:
          - name: raw
            tables:
              - {name: hooked}
              - {name: absent}
              - {name: path, config: {external_location: data/a.csv}}
              - {name: pay, columns: [{name: amount, config: {meta: {weir: {classification: restricted}}}}]}
    """,
    "models/of_hooked.sql": "select id, uuid() as other from {{ source('raw', 'hooked') }}",
    "models/of_absent.sql": "from {{ source('raw', 'absent') }}",
    "models/of_path.sql": "from read_csv({{ source('raw', 'path') }})",
    "models/of_pay.sql": "select amount::varchar::smallint as amount from {{ source('raw', 'pay') }}",
    "models/of_prices.sql": "from {{ ref('prices') }}",
}


@pytest.mark.slow
def test_only_what_the_fault_does_is_put_down_to_it(tmp_path):
    space = Space.of(tmp_path, AWKWARD)
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("create schema raw; create table raw.pay as select 1 as id, 7654 as amount")
    before = users_files(space)
    run = space.workspace.drill(["duplicated", "unit_changed"])
    found = {(d.source, d.name): d for d in run.drills}
    # The hook does not undo the fault, and the uuids that differ in every build are no change.
    assert found["raw.hooked", "duplicated"].rows == {"raw.hooked": 3, "of_hooked": 3}
    assert found["raw.hooked", "unit_changed"].verdict == "harmless"
    assert "needs of_absent, which cannot be built" in found["raw.absent", "duplicated"].skipped
    assert "raw.absent" in run.notices[0]
    assert "of_path differs even without a fault" in found["raw.path", "duplicated"].skipped
    # dbt loads the seed's faulty file, which its declared type cannot hold.
    assert found["prices", "unit_changed"].first_caught_at == "prices"
    assert found["prices", "duplicated"].rows == {"prices": 3, "of_prices": 3}
    assert "Could not convert" in found["raw.pay", "unit_changed"].build_error
    assert "7654" not in str(run.to_json())
    assert users_files(space) == before


@pytest.mark.slow
def test_without_landing_tables_a_job_drills_every_source_and_shows_the_worst(tmp_path):
    files = {f"seeds/{name}.csv": "id\n1\n2\n" for name in "ab"}
    files |= {"models/both.sql": "from {{ ref('a') }} union all from {{ ref('b') }}"}
    files |= {"seeds/a.yml": "seeds: [{name: a, columns: [{name: id, data_tests: [unique]}]}]"}
    job = build_definitions(Space.of(tmp_path, files).workspace).resolve_job_def("drill_duplicated")
    (event,) = job.execute_in_process().get_asset_materialization_events()
    shown = {key: each.value for key, each in event.materialization.metadata.items()}
    assert (shown["source"], shown["results"]) == ("b", {"a": "blocked", "b": "blind spot"})
