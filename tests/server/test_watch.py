"""`weir watch`."""

import json
import signal
import threading

import pytest

from orchestration.errors import UsageError
from orchestration.runs.watch import saves
from tests.support import Space


@pytest.mark.slow
def test_each_save_is_previewed_and_a_broken_one_does_not_end_it(published_shop, tmp_path):
    space = published_shop.copy(tmp_path / "shop")
    process = space.start("watch", "--json")
    try:
        previews = map(json.loads, process.stdout)
        assert next(previews)["outcome"] == "unchanged"
        space.edit("models/revenue.sql", "sum(amount)", "sum(amout)")
        assert "amout" in next(previews)["error"]["cause"]
        space.edit("models/revenue.sql", "sum(amout)", "max(amount)")
        [column] = next(previews)["models"][0]["columns"]
        assert (column["sum_before"], column["sum_after"]) == (25, 20)
        process.send_signal(signal.SIGINT)
        assert "Changed: models/revenue.sql" in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert (process.returncode, space.rows("from revenue")) == (0, [(25,)])


def test_only_a_save_of_the_users_counts(tmp_path):
    space, said = Space.of(tmp_path, {"models/a.sql": "select 1", "env/pyvenv.cfg": ""}), []
    watching = saves(space.workspace, said.append, {tmp_path / "review.md"})
    next(watching)
    for output in (".weir/a.sql", "target/a.sql", "env/a.py", "models/.a.sql.swp", "review.md", "dev.duckdb"):
        space.write(output, "new")
    threading.Timer(0.5, space.write, ["landing/orders/1.csv", "id"]).start()
    next(watching)
    (tmp_path / "models/a.sql").unlink()
    next(watching)
    assert said == ["Changed: landing/orders/1.csv", "Changed: models/a.sql"]


def test_a_file_that_each_preview_writes_starts_no_endless_loop(tmp_path):
    space, said = Space.of(tmp_path, {}), []
    watching = saves(space.workspace, said.append, set())
    for count in range(3):
        next(watching)
        space.write("out/audit.csv", "row\n" * (count + 1))
    threading.Timer(0.5, space.write, ["models/a.sql", "select 1"]).start()
    next(watching)
    assert said[2:] == [
        "out/audit.csv changes during each preview, so it is no longer watched",
        "Changed: models/a.sql",
    ]


@pytest.mark.slow
def test_an_edited_module_is_imported_again_and_a_lost_selection_does_not_end_it(tmp_path):
    files = {
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, module_paths: [lib]}}}",
        "lib/watched_rate.py": "RATE = 1",
        "lib/watched_price.py": "from watched_rate import RATE\nPRICE = 10 * RATE",
        "models/price.py": """
            import watched_price

            def model(dbt, session):
                return session.sql(f"select {watched_price.PRICE} as price")
        """,
    }
    space, said = Space.of(tmp_path, files), []
    with pytest.raises(UsageError):
        next(space.workspace.watch(select="nothing"))
    previews = space.workspace.watch(select="price", on_change=said.append)
    assert next(previews).outcome == "ready"
    space.write("lib/watched_rate.py", "RATE = 22")
    assert next(previews).outcome == "ready"
    assert space.workspace.rows("from price", preview="watch").rows == [(220,)]
    assert said == ["Changed: lib/watched_rate.py"]

    (tmp_path / "models/price.py").rename(tmp_path / "models/cost.py")
    assert "selects no model" in next(previews).error.cause
    (tmp_path / "dbt_project.yml").unlink()
    assert "not a workspace" in next(previews).error.cause
