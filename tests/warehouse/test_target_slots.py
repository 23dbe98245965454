"""Which folder and link each target gets as the profile changes. No dbt is needed."""

import json
import threading
from dataclasses import replace

import pytest

from orchestration.core.ledger import Ledger
from orchestration.engines.choose import open_warehouse
from orchestration.errors import WeirError
from tests.parity.profiles import TWO_TARGETS, read
from tests.support import Space


@pytest.fixture
def space(tmp_path):
    return Space.of(tmp_path, TWO_TARGETS)


def warehouse_of(space, target):
    return open_warehouse(replace(space.workspace, target=target))


def publish(space, target, value):
    warehouse = warehouse_of(space, target)
    with warehouse.writing(), warehouse.candidate("shop", warehouse.published()) as candidate:
        candidate.create("main", "t", f"select {value} as v")
        warehouse.publish(candidate, Ledger(warehouse.next_number(), catalog="shop"))
    return warehouse


def links(space):
    return {path.name: read(path, "from t")[0][0] for path in space.root.glob("warehouse*.duckdb")}


def test_the_main_link_goes_to_the_first_that_publishes_and_not_the_first_that_tries(space):
    with warehouse_of(space, "dev").writing():
        pass
    publish(space, "prod", 1)
    publish(space, "dev", 2)
    assert links(space) == {"warehouse.duckdb": 1, "warehouse.prod.duckdb": 1, "warehouse.dev.duckdb": 2}


def test_one_targets_writer_does_not_keep_another_waiting(space):
    with warehouse_of(space, "dev").writing():
        other = threading.Thread(target=publish, args=(space, "prod", 1), daemon=True)
        other.start()
        other.join(30)
        assert not other.is_alive()


@pytest.mark.parametrize(
    ("old", "new", "name"), [("prod:", "live:", "live"), ("prod.duckdb", "x.duckdb", "prod")]
)
def test_a_target_keeps_its_generations_when_its_name_or_its_path_is_edited(space, old, new, name):
    publish(space, "dev", 1)
    publish(space, "prod", 2)
    space.edit("profiles.yml", old, new)
    assert list(publish(space, name, 3).kept()) == [1, 2]
    assert links(space)["warehouse.duckdb"] == 1


def test_each_database_that_a_variable_chooses_is_a_target_of_its_own(space, monkeypatch):
    space.edit("profiles.yml", "dev.duckdb", "\"{{ env_var('SHOP_FILE') }}\"")
    for value, file in enumerate(["a.duckdb", "b.duckdb", "a.duckdb"]):
        monkeypatch.setenv("SHOP_FILE", file)
        kept = publish(space, "dev", value).kept()
    assert (list(kept), sorted(links(space).values())) == ([1, 2], [1, 2, 2])


def test_a_targets_name_cannot_lead_out_of_the_workspace(space):
    publish(space, "dev", 1)
    space.edit("profiles.yml", "prod:", "../../up:")
    warehouse = publish(space, "../../up", 2)
    assert (warehouse.folder.parent, warehouse.file.parent) == (space.root / ".weir/targets", space.root)


def test_a_file_of_the_users_under_a_targets_name_is_never_replaced(space):
    publish(space, "dev", 1)
    (space.root / "warehouse.prod.duckdb").write_bytes(b"precious")
    with pytest.raises(WeirError, match=r"warehouse\.prod\.duckdb, and a file that it did not make"):
        publish(space, "prod", 2)
    assert (space.root / "warehouse.prod.duckdb").read_bytes() == b"precious"


def test_a_newer_list_of_targets_is_refused(space):
    space.write(".weir/targets.json", json.dumps({"format": 2}))
    with pytest.raises(WeirError, match="newer weir"):
        publish(space, "dev", 1)


@pytest.mark.parametrize("order", [("dev", "live"), ("live", "dev")])
def test_generations_go_with_their_file_when_a_target_is_split_in_two(space, order):
    publish(space, "dev", 1)
    space.edit(
        "profiles.yml",
        "path: dev.duckdb}",
        "path: scratch.duckdb}\n    live: {type: duckdb, path: dev.duckdb}",
    )
    values = {"dev": 2, "live": 3}
    assert {name: list(publish(space, name, values[name]).kept()) for name in order} == {
        "dev": [1],
        "live": [1, 2],
    }
    assert links(space) == {"warehouse.duckdb": 3, "warehouse.live.duckdb": 3, "warehouse.dev.duckdb": 2}
