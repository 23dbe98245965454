import pytest

from tests.lineage.small_project import Site


@pytest.fixture
def site(tmp_path):
    built = Site(tmp_path)
    yield built
    built.database.close()
