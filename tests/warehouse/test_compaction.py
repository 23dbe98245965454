"""Row groups are merged only once a table has become wasteful."""

import pytest

from orchestration.engines.duckdb.compaction import ROW_GROUP
from orchestration.engines.duckdb.database import DuckDatabase


@pytest.fixture
def after_run(tmp_path):
    """Runs statements as a run does, and gives the stored rows and the row groups of the table `t`."""

    def run(*statements):
        with DuckDatabase(tmp_path / "a.duckdb", read_only=False) as database:
            for statement in statements:
                database.execute(statement)
            database.checkpoint()
            [(stored,)] = database.fetch("select estimated_size from duckdb_tables()")
            return stored, database.fetch(
                "select count(distinct row_group_id) from pragma_storage_info('t')"
            )[0][0]

    return run


def test_deleted_rows_are_kept_until_they_are_many(after_run):
    rows = 6 * ROW_GROUP
    assert after_run(f"create table t as from range({rows})") == (rows, 6)
    assert after_run("delete from t where range % 6 = 0") == (rows, 6)
    assert after_run("delete from t where range % 2 = 0") == (rows // 2, 3)


def test_small_appends_do_not_pile_up(after_run):
    after_run(f"create table t as from range({2 * ROW_GROUP})")
    groups = [after_run("insert into t from range(5000)")[1] for _ in range(24)]
    assert max(groups) <= 22


def test_locked_settings_do_not_stop_a_checkpoint(after_run):
    assert after_run("create table t as from range(5)", "set lock_configuration = true") == (5, 1)
