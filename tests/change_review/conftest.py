from types import SimpleNamespace

import pytest

from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.runs.change_review import review_change
from tests.change_review.shop import build_shop


@pytest.fixture(scope="session")
def duck(tmp_path_factory):
    with DuckDatabase(tmp_path_factory.mktemp("pairs") / "pairs.duckdb", read_only=False) as database:
        yield database


@pytest.fixture(scope="session")
def shop(build_once):
    return build_once("reviewed_shop", build_shop)


@pytest.fixture(scope="session")
def reviews(shop):
    """Of the edit, of the delivery, and of both: as `weir diff` sees them, and as a preview does."""
    session = shop.session()
    base, edited, delivered = session.warehouse.kept().values()
    return SimpleNamespace(
        edit=review_change(session, base, edited),
        delivery=review_change(session, edited, delivered),
        mixed=review_change(session, base, delivered),
        apart=review_change(session, base, delivered, code_only=edited),
    )
