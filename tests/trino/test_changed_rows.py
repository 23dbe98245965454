"""On Trino too, a transform with history writes only the rows that change, and holds those of a whole rewrite."""

import random

import pytest

from orchestration.core.request import RunRequest
from orchestration.engines.choose import open_warehouse
from orchestration.engines.trino.builder import TrinoBuilder
from orchestration.runs.run import run
from orchestration.sql import ident
from tests.transforms.changes.histories import counted, inputs
from tests.transforms.changes.test_changes_in_a_run import LATEST, deliver
from tests.transforms.changes.twins import partial_writes, twin_files
from tests.trino.test_transforms import on, rows, workspace_of

pytestmark = pytest.mark.trino


def run_on_trino(space):
    result = run(on(space, "trino"), RunRequest(target="trino"))
    assert result.error is None
    return result


def files_by_town(cluster, space):
    """The data file that holds each row of `latest`."""
    pins = open_warehouse(on(space, "trino")).require_published().record.pins
    [(key, pin)] = ((key, pin) for key, pin in pins.items() if key.name == "latest")
    table = f"{ident(key.catalog, pin.home, key.name)} for version as of {pin.snapshot}"
    return dict(cluster.rows(f'select town, "$path" from {table}'))


def test_stored_files_stay_until_the_table_is_compacted_and_a_block_is_undone(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(TrinoBuilder, "most_partial_writes", 1)
    space, files = workspace_of(cluster, tmp_path, {"transforms/latest.yaml": LATEST}), []
    for towns in (["Ayr", "Ely", "Rye"], ["poison"], ["Ayr", "Wye"], ["Usk"]):
        deliver(space, *towns)
        assert (run_on_trino(space).outcome == "blocked") == ("poison" in towns)
        files.append(files_by_town(cluster, space))
    first, blocked, changed, compacted = files
    assert blocked == first
    assert changed == {"Ayr": first["Ayr"], "Rye": first["Rye"], "Wye": changed["Wye"]}
    assert changed["Wye"] not in first.values()
    assert compacted.keys() == {"Usk", "Wye", "Rye"}
    assert set(compacted.values()).isdisjoint(changed.values())


@pytest.mark.extended
def test_a_seeded_history_gives_the_rows_of_a_whole_rewrite(cluster, tmp_path):
    names = ["appended", "merged_with_deletes", "versions"]
    space, counts = workspace_of(cluster, tmp_path, twin_files(names)), []
    for query in inputs(random.Random(3), 4, widens_at=2):
        space.write("models/rows.sql", query)
        counts.append(partial_writes(run_on_trino(space).ledger, names))
        for name in names:
            assert counted(rows(space, "trino", name)) == counted(rows(space, "trino", f"{name}_whole")), name
    assert counts == [[count] * len(names) for count in (0, 1, 0, 1)]
