import os
import shutil
import uuid

import pytest

from orchestration.runners.containers.engine import VARIABLE
from tests.runners.containers.images import PODMAN, import_python


@pytest.fixture(autouse=True)
def only_podman(monkeypatch):
    """No test may fall back on a Docker daemon that the machine has."""
    monkeypatch.setenv(VARIABLE, "podman")


@pytest.fixture(scope="session")
def image():
    if not shutil.which("podman"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Podman on the PATH")
    name = f"localhost/weir-test:{uuid.uuid4().hex}"
    import_python(name)
    yield name
    PODMAN.ask("rmi", "--force", name)
