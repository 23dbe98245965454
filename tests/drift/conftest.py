import pytest

from orchestration.engines.duckdb.database import DuckDatabase
from tests.drift.feed import Feed


@pytest.fixture
def feed(tmp_path):
    with DuckDatabase(tmp_path / "feed.duckdb", read_only=False) as database:
        yield Feed(database)
