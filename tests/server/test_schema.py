"""Generated requests get no server error, and only answers that the OpenAPI schema describes."""

import subprocess

import pytest

from tests.server.support import Api
from tests.support import BIN

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,"
    "negative_data_rejection,ignored_auth,unsupported_method"
)

REAL_NAMES = """
[[operations]]
include-path-regex = "/transforms/.name.(/(hydrate|trigger|runs|logs))?$"
exclude-method = "DELETE"
parameters = {{ "path.name" = "paid" }}

[[operations]]
include-path-regex = "/runs/.run_id.(/logs.*)?$"
parameters = {{ "path.run_id" = "{run}" }}
"""
"""These routes get names that exist, so that more than their 404 is tried."""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phases", "examples"),
    [("fuzzing", 3), pytest.param("examples,coverage,fuzzing", 20, marks=pytest.mark.extended)],
)
def test_schemathesis_finds_no_fault(published_shop, tmp_path, phases, examples):
    space = published_shop.copy(tmp_path / "shop")
    with Api(space) as api:
        api.post("/transforms", {"name": "paid", "spec": {"inputs": {"orders": "orders"}}}, 201)
        (tmp_path / "schemathesis.toml").write_text(REAL_NAMES.format(run=api.run()["run_id"]))
        command = [
            BIN / "schemathesis",
            "run",
            f"{api.url}/openapi.json",
            "--checks",
            CHECKS,
            "--phases",
            phases,
        ]
        command += [
            "-H",
            f"Authorization: Bearer {api.token}",
            "--max-examples",
            str(examples),
            "--seed",
            "1",
        ]
        command += ["--request-timeout", "300", "--generation-database", "none", "--no-shrink", "--no-color"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout
