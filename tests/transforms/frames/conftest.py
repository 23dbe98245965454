import pytest

from tests.transforms.frames.kinds import KINDS, applier


@pytest.fixture
def apply(tmp_path):
    return applier(tmp_path)


@pytest.fixture(params=KINDS)
def make(request):
    """Makes a frame of each kind from an Arrow table."""
    return KINDS[request.param]
