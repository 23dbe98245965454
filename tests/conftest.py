import os
import shutil

import pytest
from hypothesis import settings

from orchestration.core.locks import locked
from orchestration.project.speedups.loading import load_dbt
from orchestration.sample.init import init_workspace
from tests.support import Space, meters_workspace

settings.register_profile("weir", derandomize=True, deadline=None, database=None)
settings.load_profile("weir")

for _name in (
    "DAGSTER_HOME",
    "DBT_PROFILES_DIR",
    "DBT_TARGET",
    "NO_COLOR",
    "WEIR_API_TOKEN",
    "WEIR_WORKSPACE",
):
    os.environ.pop(_name, None)
# No test may alert the people, or ask the model, that its machine's environment names.
for _name in [
    name for name in os.environ if name.startswith(("WEIR_ALERT_", "WEIR_DAGSTER_", "WEIR_LLM_", "OPENAI_"))
]:
    del os.environ[_name]
# Before any test's module imports dbt.
load_dbt()
os.environ["WEIR_EMBEDDING_MODEL"] = "none"


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """`build_once(name, build)` gives a workspace that `build(folder)` made once for all workers. Only read it."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def once(name, build):
        with locked(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                build(base / name)
                (base / f"{name}.done").touch()
        return Space(base / name)

    return once


@pytest.fixture(scope="session")
def published_sample(build_once):
    """The whole sample, published by the real command. Only read it."""

    def build(folder):
        init_workspace(folder)
        Space(folder).weir("run")

    return build_once("sample", build)


@pytest.fixture
def sample(published_sample, tmp_path):
    """A copy of the published sample, to change."""
    return published_sample.copy(tmp_path / "sample")


@pytest.fixture(scope="session")
def browser():
    """Chromium from the PATH, or the one that `WEIR_BROWSER` names."""
    names = (os.environ.get("WEIR_BROWSER"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=offline)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def spark():
    """The session that `engine="spark"` then finds: a local one, or that of the server which `SPARK_REMOTE` names."""
    from tests.spark.session import started

    session = started()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def published_meters(build_once):
    """The meter pipeline alone, without the correction, published with no Dagster run. Only read it."""

    def build(folder):
        meters_workspace(folder).publish()

    return build_once("meters", build)


@pytest.fixture
def meters(published_meters, tmp_path):
    """A copy of the published meter pipeline, to change."""
    return published_meters.copy(tmp_path / "meters")


@pytest.fixture(scope="session", autouse=True)
def quick_dbt():
    """Have dbt read its own macros once for all projects, and spare plain dbt the walks of pytest's deep stack."""
    from dbt_common.tests import enable_test_caching

    from orchestration.project.dbt_patches import without_stack_walks

    enable_test_caching()
    with without_stack_walks():
        yield
