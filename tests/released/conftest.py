import pytest

from tests.released.release import unpack_release


@pytest.fixture(scope="session")
def release(build_once):
    """The released source tree."""
    return build_once("release", unpack_release)
