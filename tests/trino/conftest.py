import pytest

from tests.trino.cluster import Cluster


@pytest.fixture(scope="session")
def cluster():
    return Cluster.find()
