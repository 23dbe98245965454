import json
import shutil

import pytest

from orchestration.core.ledger import Ledger
from orchestration.errors import WeirError
from tests.support import Space


@pytest.fixture
def space(tmp_path):
    return Space.of(tmp_path / "w", {})


def publish(space, value):
    warehouse = space.warehouse
    with warehouse.writing():
        current = warehouse.published()
        ledger = Ledger(
            warehouse.next_number(), current.ledger.generation if current else 0, catalog="warehouse"
        )
        with warehouse.candidate("warehouse", current) as candidate:
            candidate.create("main", "t", f"select {value} as v")
            warehouse.publish(candidate, ledger)
        warehouse.prune(3)


def test_three_generations_are_kept(space):
    for value in range(5):
        publish(space, value)
    assert list(space.warehouse.kept()) == [3, 4, 5]
    assert space.rows("from t") == [(4,)]


def test_pruning_spares_the_generation_that_was_rolled_back_to(space):
    for value in range(3):
        publish(space, value)
    space.warehouse.point_at(space.warehouse.generation(1))
    publish(space, 9)
    assert list(space.warehouse.kept()) == [1, 3, 4]


def test_a_file_that_weir_did_not_make_is_never_replaced(space):
    (space.root / "warehouse.duckdb").write_bytes(b"precious")
    with pytest.raises(WeirError, match="did not make"):
        publish(space, 1)
    assert (space.root / "warehouse.duckdb").read_bytes() == b"precious"


def test_a_copy_that_followed_the_link_still_works(space, tmp_path):
    publish(space, 1)
    copy = Space(shutil.copytree(space.root, tmp_path / "copy"))
    publish(copy, 2)
    assert (space.rows("from t"), copy.rows("from t")) == ([(1,)], [(2,)])


def test_a_deleted_link_loses_no_history(space):
    publish(space, 1)
    (space.root / "warehouse.duckdb").unlink()
    publish(space, 2)
    assert (space.ledger.generation, space.ledger.previous) == (2, 1)


def test_a_newer_ledger_is_refused_and_left_alone(space):
    publish(space, 1)
    path = space.warehouse.published().folder / "ledger.json"
    newer = json.dumps({"format": 99})
    path.write_text(newer)
    with pytest.raises(WeirError, match="newer weir"):
        publish(space, 2)
    assert path.read_text() == newer


def test_a_journal_line_cut_short_spoils_no_other(space):
    from orchestration.engines.journal import JournalEntry

    publish(space, 1)
    (space.root / ".weir/journal.jsonl").write_text('\n{"outcome": "publ')
    space.warehouse.journal.append(JournalEntry("blocked", "run", 1))
    assert sorted(entry.outcome for entry in space.warehouse.history()) == ["blocked", "published"]
