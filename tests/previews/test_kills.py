"""A kill before any change to the disk, in `preview` or `publish`, loses nothing."""

import signal
import subprocess
import sys

import pytest

from tests.previews.support import Previewed
from tests.support import ROOT

pytestmark = pytest.mark.slow


def killed_at_each_step(space, folder, call):
    subprocess.run(
        [sys.executable, "-m", "tests.previews.killer", space.root, folder, call], cwd=ROOT, check=True
    )
    return [Previewed(copy) for copy in sorted(folder.iterdir())]


def leftovers(space):
    return list((space.root / ".weir/candidates").iterdir())


def test_a_killed_publish_is_done_or_can_be_done_again(previewed_store, tmp_path):
    totals = []
    for space in killed_at_each_step(previewed_store, tmp_path, "space.publish_preview('double')"):
        totals += space.seen("total")
        assert space.seen("sales", "sum(amount)") == totals[-1:]
        if space.workspace.previews():
            assert space.in_preview("double", "from total") == [(200,)]
            outcome = space.publish_preview("double").outcome
            assert outcome == ("published" if totals[-1] == (100,) else "unchanged")
            assert (space.workspace.previews(), leftovers(space)) == ([], [])
        assert space.everything_seen()[1:] == [[(200,)], [(100,), (200,)]]
        history = [
            (e.generation, e.publication and e.publication.published_by) for e in space.warehouse.history()
        ]
        assert history == [(1, None), (2, "ann")]
    assert totals == sorted(totals)
    assert min(totals.count((100,)), totals.count((200,))) > 3


def test_a_killed_preview_leaves_the_earlier_one_or_the_new(previewed, tmp_path):
    previewed.write("models/sales.sql", "select id, day, amount from {{ source('landing', 'orders') }}")
    assert previewed.run().outcome == "unchanged"
    before, totals = previewed.outside_previews(), []
    for space in killed_at_each_step(previewed, tmp_path / "kills", "space.preview('double')"):
        assert space.outside_previews() == before
        assert len(space.workspace.previews()) == 1
        totals += space.in_preview("double", "from total")
        space.workspace.drop_preview("double")
        with space.warehouse.writing():
            assert (list((space.root / ".weir/previews").iterdir()), leftovers(space)) == ([], [])
    assert totals == sorted(totals, reverse=True)
    assert min(totals.count((100,)), totals.count((200,))) > 1


def test_a_preview_that_is_killed_while_dbt_builds_leaves_the_earlier_one(previewed):
    previewed.multiply_sales(3)
    before = previewed.outside_previews()
    process = previewed.start("preview", "double")
    assert any(line.startswith("Building total") for line in process.stderr)
    process.kill()
    process.communicate()
    assert (process.returncode, previewed.outside_previews()) == (-signal.SIGKILL, before)
    assert previewed.publish_preview("double").generation == 2
    assert (previewed.seen("total"), leftovers(previewed)) == ([(200,)], [])
