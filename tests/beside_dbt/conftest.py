import pytest

from tests.beside_dbt import shop as project


@pytest.fixture(scope="session")
def published_shop(build_once):
    """Only read it."""
    return build_once("beside_dbt", project.build)


@pytest.fixture
def shop(published_shop, tmp_path):
    return published_shop.copy(tmp_path / "shop")
