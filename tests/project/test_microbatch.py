"""dbt builds a microbatch model in several statements, and chooses its batches by the clock."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import Space

TODAY = datetime.now(UTC).date()
DAYS = [str(TODAY - timedelta(days=back)) for back in (3, 2, 1, 0)]

FILES = {
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, threads: 4}}}",
    "models/sources.yml": """
        sources:
          - name: landing
            tables:
              - name: rides
                config: {event_time: day, meta: {weir: {period: day, grain: day}}}
                columns: [{name: day, data_type: date}, {name: minutes, data_type: varchar}]
        models:
          - name: batched
            columns: [{name: minutes, data_tests: [no_negative]}]
    """,
    "models/batched.sql": f"""
        {{{{ config(materialized='incremental', incremental_strategy='microbatch',
                  event_time='day', batch_size='day', begin='{DAYS[0]}') }}}}
        select day, minutes::int as minutes from {{{{ source('landing', 'rides') }}}}
    """,
    "models/total.sql": "select sum(minutes) as minutes from {{ ref('batched') }}",
}


def deliver(space, day, minutes):
    space.write(f"landing/rides/{day}.csv", f"day,minutes\n{day},{minutes}\n")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    space = Space.of(tmp_path_factory.mktemp("rides"), FILES)
    for day in DAYS:
        deliver(space, day, 10)
    assert space.publish().built == {"batched": [], "total": []}
    return space


@pytest.fixture
def rides(published, tmp_path):
    return published.copy(tmp_path / "rides")


def test_every_batch_is_built_and_counted_and_then_nothing_is_stale(published):
    assert published.rows("select day from batched order by 1") == [(day,) for day in DAYS]
    assert published.ledger.tables["batched"].rows == len(DAYS)
    assert published.rows("from total") == [(40,)]
    again = published.run()
    assert (again.outcome, again.built) == ("unchanged", {})


def test_the_latest_batch_is_replaced_only_if_it_builds_and_passes(rides):
    deliver(rides, DAYS[-1], "many")
    result = rides.run()
    assert (result.outcome, result.error.place) == ("failed", "models/batched.sql")
    assert "many" in result.error.cause

    deliver(rides, DAYS[-1], -1)
    assert rides.run().outcome == "blocked"
    assert rides.rows("from total") == [(40,)]

    deliver(rides, DAYS[-1], 15)
    result = rides.publish()
    assert (list(result.built), result.skipped, result.notices) == (["batched", "total"], {}, [])
    assert rides.rows("from total") == [(45,)]


def test_an_earlier_batch_waits_for_a_full_refresh(rides):
    deliver(rides, DAYS[0], 30)
    result = rides.publish()
    assert (result.built, result.skipped) == ({"batched": []}, {"batched": []})
    assert rides.rows("from total") == [(40,)]
    [notice] = result.notices
    assert f"landing.rides changed in {DAYS[0]}" in notice
    assert rides.publish(full_refresh=True).notices == []
    assert rides.rows("from total") == [(60,)]
