"""A real SIGINT at each stage of a run in this process. tests/defs/test_operations.py has the command and the UI."""

import contextlib
import json
import os
import signal
import threading
from unittest.mock import patch

import pytest

from orchestration.core.cancelling import cancellable
from orchestration.core.request import RunRequest
from orchestration.runs.calls import exclusive
from orchestration.runs.host import Host
from orchestration.runs.run import run
from tests.defs.dagster_server import eventually
from tests.support import Space

# DuckDB does not return to Python during this, so the main thread cannot run a signal's handler.
ENDLESS = (
    "with recursive r(n) as (select 1 union all select n + 1 from r where n < 1e10) select max(n) as n from r"
)
PROJECT = "name: shop\nprofile: shop\nmodels:\n  +materialized: table\n"
SHOP = {
    "models/orders.sql": "select * from {{ source('landing', 'orders') }}",
    "models/sources.yml": "sources: [{name: landing, schema: landing, tables: [{name: orders}]}]",
    "landing/orders/1.csv": "id\n1\n",
}
PYTHON_STEP = {
    "transforms/slow.yaml": """
        inputs: {orders: landing.orders}
        transformations:
          - python: slow.py
    """,
    "transforms/slow.py": "import time\ndef run(runner):\n    runner.log.info('sleeping')\n    time.sleep(3000)\n",
}
STAGES = {
    "parsing": ("Reading the dbt project", {"models/a.sql": "{% for _ in range(99999) %}{% for _ in range(99999) %}{% endfor %}{% endfor %}"}),
    "a hook": ("with recursive", {"dbt_project.yml": f'{PROJECT}on-run-start: "{ENDLESS}"'}),
    "models on threads": ("with recursive", {f"models/{name}.sql": ENDLESS for name in "abcd"}),
    "weir's own query of a view": ("Building a", {"models/a.sql": "{{ config(materialized='view') }}" + ENDLESS}),
    "checks": ("with recursive", {"tests/endless.sql": f"select * from {{{{ ref('orders') }}}}, ({ENDLESS}) where n = id"}),
    "a Python step": ("sleeping", PYTHON_STEP),
}  # fmt: skip


@pytest.fixture(autouse=True)
def pythons_own_handler():
    """A shell starts a background job with SIGINT ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


@pytest.fixture(scope="session")
def published(build_once):
    return build_once("cancelling", lambda folder: Space.of(folder, SHOP).publish())


@pytest.fixture
def shop(published, tmp_path):
    shop = published.copy(tmp_path / "shop")
    shop.write("landing/orders/2.csv", "id\n2\n")
    return shop


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def interrupted_run(space, when, delay):
    """Run, with a SIGINT `delay` seconds after `when` is first in its progress, or in a query of dbt's."""
    from dbt.adapters.duckdb.environments.local import DuckDBCursorWrapper

    timer, once = threading.Timer(delay, interrupt), threading.Lock()

    def progress(message):
        if when in message and once.acquire(blocking=False):
            timer.start()
            if not delay:
                timer.join()

    def execute(cursor, sql, *bindings, original=DuckDBCursorWrapper.execute):
        progress(sql)
        return original(cursor, sql, *bindings)

    with patch.object(DuckDBCursorWrapper, "execute", execute), pytest.raises(KeyboardInterrupt), exclusive():
        try:
            run(space.workspace, RunRequest(threads=2), Host(progress))
        finally:
            timer.cancel()


def assert_left_alone(space):
    warehouse = space.warehouse
    assert [entry.outcome for entry in warehouse.history()] == ["published"]
    assert (warehouse.has_writer, warehouse.blocked(), space.rows("select id from orders")) == (
        False,
        None,
        [(1,)],
    )
    assert list(space.root.glob(".weir/candidates/*")) == []


@pytest.mark.parametrize("stage", STAGES)
def test_a_run_is_cancelled_and_leaves_nothing(shop, stage, monkeypatch):
    when, files = STAGES[stage]
    # Only an alert that is owed would make the log.
    monkeypatch.setenv("WEIR_ALERT_URLS", "nowhere://")
    for path, text in files.items():
        shop.write(path, text)
    interrupted_run(shop, when, delay=1.5 if stage == "parsing" else 0.3)
    assert_left_alone(shop)
    assert list(shop.root.glob(".weir/alerts/*.json")) == []


def test_the_next_run_works_after_one_that_was_cancelled_in_landing_or_in_the_queue(shop):
    interrupted_run(shop, "landing.orders:", delay=0)
    with shop.warehouse.writing():
        interrupted_run(shop, "Waiting for another run", delay=0.1)
    assert_left_alone(shop)
    assert (shop.publish().generation, shop.rows("select id from orders order by id")) == (2, [(1,), (2,)])


def test_an_interrupt_that_is_swallowed_still_stops_the_publishing(shop, monkeypatch):
    def swallow(*_):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("orchestration.runs.pipeline.require_views_bind", swallow)
    with pytest.raises(KeyboardInterrupt), exclusive():
        shop.run()
    assert_left_alone(shop)


def test_a_signal_during_the_commit_is_raised_once_all_is_recorded(shop):
    interrupted_run(shop, "Publishing generation", delay=0)
    assert [entry.generation for entry in shop.warehouse.journal.entries()] == [1, 2]


@pytest.mark.slow
def test_the_command_leaves_a_python_model_that_cannot_be_stopped(shop):
    code = "import time\ndef model(dbt, session):\n    open('started', 'w')\n    time.sleep(3000)\n    return None\n"
    shop.write("models/asleep.py", code)
    with shop.start("run", "--json") as process:
        eventually(lambda: process.poll() is not None or (shop.root / "started").exists())
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, json.loads(out)["outcome"]) == (130, "cancelled")
    assert err.endswith("Building asleep\nCancelled. Nothing was published.\n")
    assert_left_alone(shop)


def test_a_programs_own_handler_is_left_to_decide():
    heard = []
    earlier = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    with cancellable():
        signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, earlier)
    assert heard == [True]
