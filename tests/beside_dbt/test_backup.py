"""`weir backup` and `restore`."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from orchestration import Workspace
from orchestration.core.request import RunRequest
from orchestration.errors import WeirError
from orchestration.runs import backup_file
from orchestration.runs.backup_file import INDEX
from orchestration.runs.host import Host
from orchestration.runs.restore import restore
from orchestration.runs.rollback import roll_back
from orchestration.transforms.hydration.store import TransformStore
from tests.beside_dbt.shop import FILES, HISTORY, artifacts
from tests.docs.pages import steps
from tests.parity.profiles import read
from tests.released.conftest import release  # noqa: F401
from tests.released.test_upgrade import old  # noqa: F401
from tests.support import Space

REVIEW = "lineage/reviews/menu.yml"


@pytest.fixture(scope="module")
def saved(published_shop, tmp_path_factory):
    """A backup of the shop. Only read it."""
    path = tmp_path_factory.mktemp("saved") / "shop.zip"
    published_shop.workspace.backup(path)
    return path


@pytest.fixture
def clone(tmp_path):
    """The project at another path, with nothing that weir made."""
    return Space.of(tmp_path / "clone", FILES)


def restored(space, path):
    return restore(space.workspace, path)


def git(space, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=space.root, check=True, capture_output=True)


def commit(space):
    space.write(".gitignore", "*.duckdb\ntarget\nlogs\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        git(space, *arguments)


def contents(space):
    """Every file but those of weir's cache."""
    paths = (path for path in space.root.rglob("*") if path.is_file() and ".weir/cache" not in str(path))
    return {path: path.read_bytes() for path in paths if path.name != ".gitignore"}


def rewritten(source, path, change):
    """A backup with other members, and an index and a checksum that agree with them."""
    with zipfile.ZipFile(source) as archive:
        members, comment = {name: archive.read(name) for name in archive.namelist()}, archive.comment
    index = json.loads(members.pop(INDEX))
    change(index, members)
    index["files"] = {name: len(content) for name, content in members.items()}
    with path.open("w+b") as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in (members | {INDEX: json.dumps(index)}).items():
                archive.writestr(name, content)
            archive.comment = comment
        backup_file.seal(file)
    return path


def test_a_clone_gets_every_target_back_and_its_history_goes_on(published_shop, saved, clone):
    result = restored(clone, saved)
    assert [(t.target, t.generation, t.warehouse, t.replaced) for t in result.targets] == [
        ("dev", 2, "warehouse.dev.duckdb", None),
        ("prod", 1, "warehouse.prod.duckdb", None),
    ]
    assert result.notices == [] and saved.stat().st_mode & 0o077 == 0
    assert clone.ledger == published_shop.ledger and artifacts(clone) == artifacts(published_shop)
    assert read(clone.root / "warehouse.duckdb", HISTORY) == [(2, False), (3, True)]
    assert read(clone.root / "warehouse.prod.duckdb", HISTORY) == [(2, True)]
    history = [(e.outcome, e.generation, e.state, len(e.waivers)) for e in clone.workspace.history()]
    assert history == [
        ("published", 1, "pruned", 0),
        ("published", 2, "current", 1),
        ("restored", 2, None, 0),
    ]
    assert {target.outcome for target in restored(clone, saved).targets} == {"unchanged"}

    clone.write("seeds/prices.csv", "item,price\ntea,1\n")
    assert clone.publish().generation == 3
    assert clone.rows(HISTORY) == [(2, False), (3, False), (1, True)]
    assert clone.rows("select price from prices_seen order by 1") == [(1,), (2,), (3,)]


def test_what_was_published_is_kept_and_outlives_pruning(saved, clone):
    clone.write("seeds/prices.csv", "item,price\ntea,1\n")
    clone.publish(target="prod")
    with pytest.raises(WeirError, match="history that this workspace does not have"):
        clone.workspace.backup(saved)

    dev, prod = restored(clone, saved).targets
    assert (dev.generation, dev.replaced, prod.generation, prod.replaced) == (2, None, 2, 1)
    assert (clone.workspace.target, clone.rows(HISTORY)) == ("prod", [(2, True)])
    assert clone.rows("select generation, previous from weir_ledger.generation") == [(2, 1)]
    assert read(clone.root / "warehouse.dev.duckdb", HISTORY) == [(2, False), (3, True)]
    assert [t.outcome for t in restored(clone, saved).targets] == ["unchanged", "unchanged"]

    other = clone.copy(clone.root.with_name("other"))
    roll_back(other.workspace, None, RunRequest(), Host())
    assert other.rows(HISTORY) == [(1, True)]
    clone.warehouse.prune(1)
    restored(clone, clone.root / prod.replaced_backup)
    assert clone.rows(HISTORY) == [(1, True)]


@pytest.mark.parametrize("damage", ["a block", "the file", "everything"])
def test_a_damaged_generation_is_replaced(shop, saved, damage):
    file = (shop.root / "warehouse.duckdb").resolve()
    content = file.read_bytes()
    file.unlink()
    if damage == "a block":
        file.write_bytes(content[:20_000] + b"x" * 8 + content[20_008:])
    elif damage == "everything":
        file.with_name("ledger.json").write_text("{")
    dev, prod = restored(shop, saved).targets
    assert (dev.outcome, dev.generation, prod.outcome) == ("restored", 3, "unchanged")
    assert shop.rows(HISTORY) == [(2, False), (3, True)]


def test_a_backup_is_of_one_generation_though_a_writer_prunes_it(shop, clone, tmp_path):
    def publish_and_prune(_):
        with shop.warehouse.writing():
            shop.warehouse.point_at(shop.warehouse.generation(1))
            shop.warehouse.prune(1)

    with shop.warehouse.writing():
        assert shop.workspace.backup(tmp_path / "b.zip").targets[0].generation == 2
    replace(shop.workspace, progress=publish_and_prune).backup(tmp_path / "b.zip")
    assert list(shop.warehouse.kept()) == [1]
    restored(clone, tmp_path / "b.zip")
    assert clone.rows(HISTORY) == [(2, False), (3, True)]


def test_reviews_are_saved_unless_git_has_them(shop, clone, tmp_path):
    for name in ("committed", "edited"):
        shop.write(f"lineage/reviews/{name}.yml", "by: us\n")
    assert len(shop.workspace.backup(tmp_path / "b.zip").reviews) == 2
    commit(shop)
    shop.write("lineage/reviews/edited.yml", "by: them\n")
    shop.write(REVIEW, "by: me\n")
    made = shop.workspace.backup(shop.root / "b.zip")
    assert made.reviews == ["lineage/reviews/edited.yml", REVIEW] and "git clean" in made.notices[0]

    clone.write("lineage/reviews/edited.yml", "by: us\n")
    result = restored(clone, shop.root / "b.zip")
    assert result.reviews == [REVIEW] and "edited.yml differs" in result.notices[0]
    assert [path.read_text() for path in sorted(clone.root.glob("lineage/*/*"))] == ["by: us\n", "by: me\n"]


def test_a_backup_replaces_no_other_file_and_is_never_empty(shop, clone, tmp_path):
    before = contents(shop)
    refused = {
        "models/menu.sql": "no backup",
        "models": "folder",
        ".weir/b.zip": "lost",
        "warehouse.duckdb": "lost",
    }
    for out, said in refused.items():
        with pytest.raises(WeirError, match=said):
            shop.workspace.backup(shop.root / out)
    with pytest.raises(WeirError, match="nothing to back up"):
        clone.workspace.backup(tmp_path / "b.zip")
    assert contents(shop) == before and not (tmp_path / "b.zip").exists()


def test_a_target_on_trino_is_named_as_left_out(shop, tmp_path):
    shop.write("profiles.yml", FILES["profiles.yml"].rstrip() + "\n            lake: {type: trino}\n")
    (shop.root / "prod.duckdb").touch()
    shop.workspace.remember("lake", "trino")
    made = shop.workspace.backup(tmp_path / "b.zip")
    assert [target.target for target in made.targets] == ["dev", "prod"]
    assert "'lake'" in made.left_out[0] and "prod.duckdb" in made.left_out[1] and "catalog" in made.notices[0]


def with_member(name):
    return lambda _, members: members.update({name: b"x"})


def with_ledger(**changes):
    def change(_, members):
        name = "warehouses/prod/ledger.json"
        members[name] = json.dumps(json.loads(members[name]) | changes).encode()

    return change


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda index, _: index.update(format=2), "newer weir"),
        (with_ledger(format=99), "newer weir"),
        (lambda index, _: index.update(project="other"), "project 'other'"),
        (lambda index, _: index.pop("targets"), "damaged"),
        (lambda index, _: index["targets"][1].update(label=".."), "outside"),
        (with_member("../outside"), "outside"),
        (with_member("/outside"), "outside"),
        (with_member("warehouses/../../../outside"), "outside"),
        (with_member("models/menu.sql"), "outside"),
        (with_member("lineage/policy.yml"), "outside"),
        (with_ledger(catalog="../prod"), "lacks its database"),
        (lambda _, members: members.pop("warehouses/prod/ledger.json"), "lacks its ledger"),
        (with_member("warehouses/prod/prod.duckdb"), "DuckDB cannot open"),
    ],
)
def test_a_bad_backup_is_refused_before_anything_changes(saved, clone, tmp_path, change, said):
    path, before = rewritten(saved, tmp_path / "bad.zip", change), contents(clone)
    with pytest.raises(WeirError, match=said):
        restored(clone, path)
    assert contents(clone) == before and sorted(tmp_path.iterdir()) == [path, clone.root]


def test_any_changed_byte_and_any_other_file_is_refused(saved, clone, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "bad.zip"
    places = [*range(0, len(whole), len(whole) // 40), *range(len(whole) - 1500, len(whole), 7)]
    flipped = (whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in places)
    for content in (*flipped, whole[:-1], whole[: len(whole) // 2], whole + b"\n"):
        path.write_bytes(content)
        with pytest.raises(WeirError, match="damaged"):
            restored(clone, path)
    shutil.make_archive(tmp_path / "other", "zip", clone.root)
    path.write_bytes(b"")
    for other in (path, tmp_path / "other.zip", clone.root / "seeds/prices.csv"):
        with pytest.raises(WeirError, match="not a weir backup"):
            restored(clone, other)
    assert not (clone.root / ".weir").exists()


def test_links_and_files_in_the_workspace_are_respected(saved, clone, tmp_path):
    (tmp_path / "outside").mkdir()
    (clone.root / "lineage").symlink_to(tmp_path / "outside")
    with pytest.raises(WeirError, match="outside"):
        restored(clone, rewritten(saved, tmp_path / "review.zip", with_member(REVIEW)))
    for name in ("warehouse.prod.duckdb", "warehouse.duckdb"):
        clone.write(name, "mine")
        before = contents(clone)
        with pytest.raises(WeirError, match=f"{name}, and a file that it did not make"):
            restored(clone, saved)
        assert contents(clone) == before


_KILLED_AT_EACH_STEP = """
import itertools, os, pathlib, shutil, signal, sys
from orchestration import Workspace
from orchestration.runs.restore import restore

start, backup = map(pathlib.Path, sys.argv[1:])
for step in itertools.count():
    root = shutil.copytree(start, start.with_name(f"killed{step}"), symlinks=True)
    if os.fork() == 0:
        steps = itertools.count()
        def kill(event, arguments):
            if event in ("os.rename", "os.symlink") or event == "open" and str(arguments[0]).endswith(".jsonl") and arguments[1] == "a":
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        restore(Workspace.open(root), backup)
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        sys.exit(status)
"""


@pytest.mark.slow
def test_a_kill_at_any_step_of_a_restore_loses_nothing(saved, clone, tmp_path):
    """It is killed before each rename, link and append in turn. `dev` has a history of its own, and `prod` none."""
    clone.write("seeds/prices.csv", "item,price\ntea,1\n")
    own_run = clone.publish().run_id
    shutil.rmtree(clone.root / ".weir/cache")
    subprocess.run([sys.executable, "-c", _KILLED_AT_EACH_STEP, clone.root, saved], check=True)
    seen, own, backed_up = set(), [(1, True)], [(2, False), (3, True)]
    for space in map(Space, tmp_path.glob("killed*")):
        rows = read(space.root / "warehouse.duckdb", HISTORY)
        assert rows in (own, backed_up) and space.rows(HISTORY) == rows
        seen.add((rows == own, os.path.lexists(space.root / "warehouse.prod.duckdb")))
        restored(space, saved)
        assert space.rows(HISTORY) == backed_up
        assert read(space.root / "warehouse.prod.duckdb", HISTORY) == [(2, True)]
        assert space.workspace.rows(HISTORY, generation=1).rows == own
        assert (space.root / f".weir/replaced/dev-1-{own_run[:8]}.zip").is_file()
        runs = [entry.run_id for entry in space.warehouse.journal.entries() if entry.outcome == "published"]
        assert len(runs) == len(set(runs)) == 3 and own_run in runs
        assert (space.ledger.generation, space.ledger.previous) == (2, 1)
        assert [entry.outcome for entry in space.warehouse.history()].count("restored") == 1
    assert seen == {(True, False), (False, False), (False, True)}


@pytest.mark.slow
def test_the_sample_is_current_after_a_restore_with_its_transforms(sample, tmp_path):
    def transforms():
        store = TransformStore(sample.workspace)
        return {name: (entry, store.artifact(entry)) for name, entry in store.entries.items()}

    before = transforms()
    sample.workspace.backup(tmp_path / "b.zip")
    shutil.rmtree(sample.root / ".weir")
    assert sorted(restored(sample, tmp_path / "b.zip").transforms) == sorted(before)
    assert before and transforms() == before
    result = sample.run()
    assert (result.outcome, result.built) == ("unchanged", {})


@pytest.mark.slow
def test_the_page_restores_a_cleaned_clone_and_goes_back_to_plain_dbt(shop):
    commit(shop)
    for command in steps("backup.md", shop.root, exact=False):
        if command.startswith("git clean"):
            assert not (shop.root / ".weir").exists()
        elif command.startswith("weir restore"):
            assert shop.rows(HISTORY) == [(2, False), (3, True)]
            assert [run.job_name for run in shop.instance().get_runs() if run.is_success] == ["restore"]
            shop.write("seeds/prices.csv", "item,price\ntea,1\n")
    assert read(shop.root / "shop.duckdb", HISTORY) == [(2, False), (3, False), (1, True)]
    assert read(shop.root / "shop.duckdb", "select price from prices_seen order by 1") == [(1,), (2,), (3,)]
    assert read(shop.root / "shop.duckdb", "from total") == [(241,)]


@pytest.mark.slow
def test_a_workspace_that_the_release_wrote_is_backed_up_with_each_target(old, tmp_path):  # noqa: F811
    with pytest.raises(WeirError, match="earlier release"):
        old.workspace.artifacts()
    made = old.workspace.backup(tmp_path / "b.zip")
    assert [(target.target, target.generation) for target in made.targets] == [("dev", 3), ("prod", 2)]
    shutil.rmtree(old.root / ".weir")
    assert restored(old, tmp_path / "b.zip").notices == []
    assert read(old.root / "warehouse.prod.duckdb", "select amount from snap order by 1") == [(100,), (200,)]
    assert len(Workspace.open(old.root, "prod").session().ledger.waivers) == 2
