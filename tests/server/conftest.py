import pytest

from tests.server.support import SHOP, Api
from tests.support import Space


@pytest.fixture(scope="session")
def published_shop(build_once):
    return build_once("served_shop", lambda folder: Space.of(folder, SHOP).weir("run"))


@pytest.fixture(scope="session")
def api(published_shop, tmp_path_factory):
    """One server for all of a worker's tests. Each leaves its project as it found it."""
    with Api(published_shop.copy(tmp_path_factory.mktemp("served") / "shop")) as server:
        yield server
