"""After any history of deliveries, runs and rollbacks, Dagster shows what `weir status` does.

`WEIR_DAGSTER_HISTORIES=1..20` plays those seeds.
"""

import contextlib
import os
import random

import dagster as dg
import pytest

from orchestration.errors import UsageError
from tests.defs import shown
from tests.defs.shop import MONTHS

FIRST, LAST = map(int, os.environ.get("WEIR_DAGSTER_HISTORIES", "1..2").split(".."))
STEPS = 14


class History:
    def __init__(self, shop, ui, chance):
        self.shop, self.ui, self.chance = shop, ui, chance
        self.good = dict.fromkeys(MONTHS, 10)

    def month(self):
        return self.chance.choice(sorted(self.good))

    def corrupt(self):
        self.shop.deliver(self.month(), self.chance.choice([500, 900, -90]))

    def deliver(self):
        month = self.chance.choice([*MONTHS, "2026-04"])
        self.good[month] = self.chance.randrange(1, 20)
        self.shop.deliver(month, self.good[month])

    def damage(self):
        self.shop.write("landing/sales/late.parquet", "not Parquet")

    def restore(self):
        (self.shop.root / "landing/sales/late.parquet").unlink(missing_ok=True)
        for month, amount in self.good.items():
            self.shop.deliver(month, amount)

    def run(self):
        self.ui.execute("weir_run")

    def backfill(self):
        self.ui.execute("backfill", periods=sorted([self.month(), self.month()]))

    def materialize_another(self):
        self.ui.execute("__ASSET_JOB", asset_selection=[dg.AssetKey("regions")])

    def check(self):
        self.ui.execute("asset_checks")

    def waive(self):
        if blocked := [entry for entry in self.shop.workspace.history() if entry.outcome == "blocked"]:
            config = {"blocked_run": blocked[-1].run_id, "reason": "it is right"}
            self.ui.execute("weir_run", {"ops": {"build_what_is_stale": {"config": config}}})
        else:
            self.run()

    def roll_back(self):
        with contextlib.suppress(UsageError):
            self.shop.workspace.rollback()
        self.ui.tick()

    def kill_a_backfill(self):
        job = self.ui.definitions.resolve_job_def("backfill")
        run = self.ui.instance.create_run_for_job(job, tags={"dagster/partition": self.month()})
        self.chance.choice([self.ui.instance.report_run_failed, self.ui.instance.report_run_canceled])(run)
        self.ui.tick()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_dagster_shows_what_status_does_after_each_step(shop, ui, seed):
    chance = random.Random(seed)
    history, played, seen = History(shop, ui, chance), [], set()
    changes = ["corrupt"] * 3 + ["deliver"] * 2 + ["restore"] * 2 + ["damage"]
    actions = ["run", "backfill"] * 3 + [
        "materialize_another",
        "check",
        "waive",
        "roll_back",
        "kill_a_backfill",
    ]
    for _ in range(STEPS):
        # A change of the files is noticed by the sensor, or else first by the next run.
        step = [chance.choice(changes)] * (chance.random() < 0.7)
        step += [chance.choice(actions)] * (not step or chance.random() < 0.8)
        for name in step:
            getattr(history, name)()
        if step[-1] in changes:
            ui.tick()
        played.append(step)
        status = shop.workspace.status()
        assert shown.differences(ui.ask, status) == [], played
        assert not ui.tick(), played
        seen |= {table.state for table in status.tables.values()}
    assert {"current", "stale"} < seen
