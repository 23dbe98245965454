import pytest

from tests.defs.shop import Shop, in_process


@pytest.fixture
def shop(build_once, tmp_path):
    """A copy of the published shop, of which Dagster has been told nothing."""
    built = build_once("dagster-shop", lambda folder: Shop.create(folder).publish())
    return Shop(built.copy(tmp_path / "shop").root)


@pytest.fixture
def ui(shop):
    with in_process(shop) as dagster:
        assert dagster.tick()
        yield dagster
