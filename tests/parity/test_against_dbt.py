"""After every step of a generated history, weir has the tables and test outcomes of plain `dbt build`.

`WEIR_HISTORIES=1..100 pytest tests/parity/test_against_dbt.py` runs those seeds, and `WEIR_HISTORIES=7` runs one.
"""

import os

import pytest

from tests.parity.histories import generate
from tests.parity.twins import first_difference


def seeds():
    if chosen := os.environ.get("WEIR_HISTORIES"):
        first, _, last = chosen.partition("..")
        return range(int(first), int(last or first) + 1)
    return [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (6, 7, 8, 10))]


@pytest.fixture(autouse=True)
def quick_dbt(monkeypatch):
    """Turn on dbt's own cache of parsed Jinja, and spare it a walk of the stack that only names a flag's module."""
    monkeypatch.setattr("dbt_common.tests._TEST_CACHING_ENABLED", True)
    monkeypatch.setattr("dbt_common.behavior_flags.BehaviorFlagRendered._default_source", lambda _: "dbt")


@pytest.mark.parametrize("seed", seeds())
def test_weir_agrees_with_dbt_after_every_step(seed, tmp_path):
    if report := first_difference(generate(seed), tmp_path):
        pytest.fail(report, pytrace=False)
