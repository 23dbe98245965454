"""What contracts add to a spec gives DuckDB's rows on Trino, or is refused by name."""

import pytest

from orchestration.core.request import RunRequest
from orchestration.engines.choose import open_warehouse
from orchestration.errors import WeirError
from orchestration.runs.query import query
from orchestration.runs.run import run
from tests.transforms.contracts.engine_cases import CASES
from tests.transforms.contracts.examples import AFTER_DELIVERY, DELIVERY, FILES, LANDED
from tests.transforms.support import contract
from tests.trino.test_patterns import assert_same
from tests.trino.test_transforms import on, workspace_of

pytestmark = pytest.mark.trino

LIFE = {"event_ts": "at", "event_key": "id", "reference": "lives", "reference_key": "id"}


@pytest.mark.parametrize("name", CASES)
def test_the_engines_agree(cluster, name):
    assert_same(cluster, *CASES[name])


@pytest.mark.parametrize("value", [{"a": 1}, {"a": 1, "b": "x"}, '{"a": 1}'])
def test_a_conversion_to_a_struct_is_refused(cluster, value):
    with pytest.raises(WeirError, match=r"On Trino, weir can't run .*STRUCT\(a "):
        assert_same(cluster, contract({"x": "struct<a:int,b:string>"}), [{"x": value}])


def test_the_engines_agree_on_a_records_life(cluster):
    spec = contract(
        {"id": "int"},
        links=[{"name": "lives", "table": "lives"}],
        quality={"row_rules": [{"lifecycle_window": LIFE}]},
    )
    lives = [
        {"id": 1, "start_date": "2026-01-01", "end_date": "2026-01-31"},
        {"id": 2, "start_date": "2026-01-01", "end_date": None},
    ]
    rows = [
        {"id": n, "at": at} for n in (1, 2, 3) for at in ("2026-01-31 23:00:00", "2026-02-01 00:00:00", None)
    ]
    assert_same(cluster, spec, rows, lives=lives)


@pytest.mark.extended
def test_a_second_delivery_is_read_once(cluster, tmp_path):
    space = workspace_of(cluster, tmp_path, FILES, LANDED)
    for files in ({}, DELIVERY):
        for path, text in files.items():
            space.write(path, text)
        result = run(on(space, "trino"), RunRequest(target="trino"))
        assert (result.outcome, str(result.error)) == ("published", "None")
    published = open_warehouse(on(space, "trino")).require_published()
    found = {sql: [list(row) for row in query(published, f"{sql} order by 1")[1]] for sql in AFTER_DELIVERY}
    assert found == AFTER_DELIVERY
