import pytest

from orchestration.sample.init import init_workspace
from tests.support import Space
from tests.trino.cluster import Cluster


@pytest.fixture(scope="session")
def cluster():
    return Cluster.find()


@pytest.fixture(scope="session")
def trino_sample(build_once, cluster):
    """The whole sample, published on Trino. Only read it: a copy would share its warehouse."""

    def build(folder):
        init_workspace(folder)
        cluster.adopt(Space(folder))
        Space(folder).publish()

    return build_once("trino_sample", build)
