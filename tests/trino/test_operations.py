"""Alerts and cancelling, where the warehouse is a server that several machines share."""

import signal
import threading

import pytest

from orchestration.runs.calls import exclusive
from tests.alerts.endpoint import listening
from tests.defs.dagster_server import eventually
from tests.warehouse.shop import Shop

pytestmark = pytest.mark.trino

FILES = {
    "models/sales.sql": "select -1 as amount",
    "tests/refunds.sql": "select * from {{ ref('sales') }} where amount < 0",
}
ENDLESS = "select max(random(a + b + c)) as amount from {0} a(a), {0} b(b), {0} c(c)".format(
    "unnest(sequence(1, 9999))"
)


@pytest.mark.extended
def test_two_machines_send_one_alert_and_a_cancelled_run_stops_its_query(cluster, tmp_path, monkeypatch):
    def endless_queries():
        wanted = f"query like '%{here.schema}%' and query like '%random' || '(a + b%'"
        return cluster.rows(f"select 1 from system.runtime.queries where state = 'RUNNING' and {wanted}")

    def interrupt():
        eventually(endless_queries)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with cluster.tidied(), listening() as endpoint:
        monkeypatch.setenv("WEIR_ALERT_URLS", endpoint.url())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        here = Shop.on(cluster, tmp_path / "here", FILES)
        assert (here.run().outcome, endpoint.titles()) == ("blocked", ["Blocked by refunds on sales"])
        there = here.elsewhere(tmp_path / "there")
        assert (there.run().outcome, endpoint.titles()) == ("blocked", [])

        there.write("models/sales.sql", ENDLESS)
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt), exclusive():
            there.run()
        signal.signal(signal.SIGINT, earlier)
        eventually(lambda: not endless_queries(), seconds=30)

        there.write("models/sales.sql", "select 1 as amount")
        assert (there.publish().generation, endpoint.titles()) == (1, ["Recovered"])
