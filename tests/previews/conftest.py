import pytest

from tests.previews.support import FILES, Previewed


@pytest.fixture(scope="session")
def published_store(build_once):
    """Only read it."""
    return Previewed(build_once("store", lambda folder: Previewed.of(folder, FILES).publish()).root)


@pytest.fixture
def store(published_store, tmp_path):
    return Previewed(published_store.copy(tmp_path / "store").root)


@pytest.fixture(scope="session")
def previewed_store(build_once, published_store):
    """The store, with its sales doubled in the preview `double`. Only read it."""

    def build(folder):
        space = Previewed(published_store.copy(folder).root)
        space.multiply_sales(2)
        assert space.preview("double").outcome == "ready"

    return Previewed(build_once("previewed_store", build).root)


@pytest.fixture
def previewed(previewed_store, tmp_path):
    return Previewed(previewed_store.copy(tmp_path / "store").root)
