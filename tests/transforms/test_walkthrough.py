"""Executes docs/transform-walkthrough.md."""

import pytest

from orchestration.defs.location import build_definitions
from tests.docs.pages import steps


def schedules(space):
    found = build_definitions(space.workspace).schedules
    return {item.name: item.cron_schedule for item in found if item.name.startswith("transform_")}


@pytest.mark.slow
def test_the_walkthrough_does_what_it_shows(sample):
    scheduled = {}
    for command in steps("transform-walkthrough.md", sample.root):
        if command in (f"weir transform {verb} slow_orders" for verb in ("run", "promote", "retire")):
            scheduled.setdefault(command.split()[2], schedules(sample))
    assert scheduled["run"] == scheduled["retire"] == {}
    assert scheduled["promote"] == {"transform_slow_orders_schedule": "0 6 * * mon-fri"}
