"""Which alerts real runs send, to a webhook on loopback."""

import subprocess
import sys
import threading

import pytest

from orchestration.core.request import RunRequest
from orchestration.runs.alerts import delivery
from orchestration.runs.check import check_published
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.alerts.endpoint import SECRET
from tests.support import ROOT, Space

SHOP = {
    "models/orders.sql": "select id, amount::integer as amount, card from {{ source('landing', 'orders') }}",
    "models/other.sql": "select 1 as one",
    "models/schema.yml": """
        sources:
          - name: landing
            schema: landing
            tables:
              - name: orders
                columns:
                  - {name: id, data_type: integer}
                  - {name: amount, data_type: varchar}
                  - {name: card, data_type: varchar, config: {meta: {weir: {classification: restricted}}}}
    """,
    "tests/negative.sql": "select * from {{ ref('orders') }} where amount < 0",
    "tests/large.sql": "{{ config(severity='warn') }} select * from {{ ref('orders') }} where amount > 100",
}
CARD = "4111-1111"
BLOCKED, WARNED = "Blocked by negative on orders", "Warning from large on orders"


def deliver(space, amount):
    space.write("landing/orders/1.csv", f"id,amount,card\n1,{amount},{CARD}\n")
    return space


@pytest.fixture(scope="session")
def published(build_once):
    return build_once("alerts", lambda folder: deliver(Space.of(folder, SHOP), 5).publish())


@pytest.fixture
def shop(published, tmp_path):
    return published.copy(tmp_path / "shop")


def test_a_block_is_sent_once_and_again_when_it_changes_and_a_rollback_ends_it(shop, endpoint, monkeypatch):
    monkeypatch.setenv("WEIR_ALERT_URLS_PAGER", endpoint.url("pager"))
    monkeypatch.setenv("WEIR_ALERT_ON_PAGER", "blocked")
    deliver(shop, 500).publish()
    assert (shop.run().outcome, endpoint.titles()) == ("unchanged", [WARNED])

    endpoint.status["pager"] = 503
    result = deliver(shop, -1).run()
    [alert] = endpoint.take()
    assert (result.outcome, alert["title"], alert["type"]) == ("blocked", f"[weir shop] {BLOCKED}", "failure")
    for part in (
        "generation 2 stands",
        "negative on orders: 1 row",
        str(shop.root),
        result.run_id,
        *result.next,
    ):
        assert part in alert["message"]
    assert CARD not in alert["message"]
    assert result.notices == [
        "An alert to WEIR_ALERT_URLS_PAGER, URL 1 (json) was not delivered: it answered with the HTTP status 503. "
        "The next run tries again."
    ]
    assert [d.owed for d in shop.workspace.alerts().destinations] == [[], [f"[weir shop] {BLOCKED}"]]

    # A run of another model ends no block, and delivers what is owed.
    endpoint.status.clear()
    assert shop.run(select="other").outcome == "unchanged"
    assert (endpoint.titles(), endpoint.titles("pager")) == ([], [BLOCKED])
    assert (shop.run().outcome, endpoint.received) == ("blocked", [])
    assert (deliver(shop, -2).run().outcome, endpoint.titles(), endpoint.titles("pager")) == (
        "blocked",
        [BLOCKED],
        [BLOCKED],
    )

    deliver(shop, 5)
    roll_back(shop.workspace, None, RunRequest(), Host())
    [alert] = endpoint.take()
    assert (alert["title"], alert["type"], endpoint.received) == ("[weir shop] Recovered", "success", [])
    assert f"A rollback has published generation 1 again.\n\nNo longer: {BLOCKED}" in alert["message"]
    stored = (path for path in shop.root.rglob("*") if path.is_file())
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []


def test_a_failure_is_sent_once_without_restricted_values_and_its_return_is_news(shop, endpoint, monkeypatch):
    shop.edit("models/orders.sql", "amount::integer", "card::integer")
    assert CARD in shop.run().error.cause
    [alert] = endpoint.take()
    assert alert["title"] == "[weir shop] The run failed"
    assert "orders could not be built: Conversion Error: ***\nIn: models/orders.sql" in alert["message"]
    assert (CARD in alert["message"], "generation 1 stands" in alert["message"]) == (False, True)
    assert (shop.run().outcome, shop.run(select="other").outcome, endpoint.received) == (
        "failed",
        "unchanged",
        [],
    )

    # It recovers in a run that has no URLs, so the next one that has them says so.
    shop.edit("models/orders.sql", "card::integer", "amount::integer")
    with monkeypatch.context() as without:
        without.delenv("WEIR_ALERT_URLS")
        assert (shop.run().outcome, endpoint.received) == ("unchanged", [])
    assert (shop.run().outcome, shop.run().outcome, endpoint.titles()) == (
        "unchanged",
        "unchanged",
        ["Recovered"],
    )

    shop.write("models/other.sql", "select 'x'::integer as one")
    shop.run()
    assert "Could not convert string 'x'" in endpoint.take()[0]["message"]


def test_a_check_of_the_published_data_alerts_and_a_waiver_recovers(shop, endpoint):
    shop.edit("tests/negative.sql", "amount < 0", "amount < 10")
    assert check_published(shop.workspace, RunRequest(), Host()).outcome == "blocked"
    assert endpoint.titles() == ["The published data fails negative on orders"]
    shop.run(accept=["negative"], reason="ask @channel <!here>")
    [alert] = endpoint.take()
    assert "Waived: negative on orders, because: ask @\u200bchannel <\u200b!here>" in alert["message"]


def test_a_refused_argument_is_no_failure_and_a_fault_in_weir_is(shop, endpoint, monkeypatch):
    assert (shop.run(accept=["negative"]).outcome, endpoint.received) == ("failed", [])
    monkeypatch.setattr("orchestration.runs.run.remember_target", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        shop.run()
    [alert] = endpoint.take()
    assert "It stopped unexpectedly: ZeroDivisionError" in alert["message"]


def test_an_endpoint_that_hangs_holds_no_lock_and_changes_no_outcome(shop, endpoint, monkeypatch):
    monkeypatch.setattr(delivery, "SECONDS", 2)
    monkeypatch.setenv("WEIR_ALERT_URLS", f"{endpoint.url('hangs')}, {endpoint.url()}")
    endpoint.status["hangs"], has_writer = None, []
    looking = threading.Thread(
        target=lambda: endpoint.asked.wait(120) and has_writer.append(warehouse.has_writer), daemon=True
    )
    warehouse = shop.warehouse
    looking.start()
    result = deliver(shop, 500).publish()
    assert (has_writer, endpoint.titles()) == ([False], [WARNED])
    assert "URL 1 (json) was not delivered: it did not answer in 2 s" in result.notices[-1]


def test_a_log_of_a_newer_weir_is_left_alone_and_a_damaged_one_is_replaced(shop, endpoint):
    shop.write(".weir/alerts/default.json", '{"format": 2}')
    result = shop.run()
    assert (result.outcome, "written by a newer weir" in result.notices[-1]) == ("unchanged", True)
    shop.write(".weir/alerts/default.json", '{"form')
    assert shop.run().notices == []


@pytest.mark.parametrize("has_urls", [False, True])
def test_an_idle_run_does_not_import_apprise(shop, endpoint, monkeypatch, has_urls):
    if not has_urls:
        monkeypatch.delenv("WEIR_ALERT_URLS")
    script = """if True:
        import sys
        from tests.support import Space
        assert Space(sys.argv[1]).run().outcome == "unchanged"
        print("apprise" in sys.modules, "orchestration.runs.alerts.notifier" in sys.modules)
    """
    shop.run()
    printed = subprocess.run(
        [sys.executable, "-c", script, shop.root], capture_output=True, text=True, cwd=ROOT
    )
    assert printed.stdout.split() == ["False", str(has_urls)], printed.stderr
