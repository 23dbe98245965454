"""What needs no container: the step's keys, the choice of an engine, and the commands that it is given."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.runners.containers.container import _copy_code, run_command
from orchestration.runners.containers.engine import VARIABLE, Engine, Images, find_image
from orchestration.runners.job import Container, Job
from orchestration.transforms.hydration.models import stored_call
from tests.runners.test_steps import compiled, write_spec
from tests.support import Space

DIGEST = "sha256:" + "ab" * 32
CODE, STEP = "def run(runner): pass", {"path": "job.py", "columns": {"id": "int"}}


@pytest.fixture
def program(tmp_path, monkeypatch):
    """`program(name, script)` adds a program to a PATH that has no other."""
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv("PATH", str(tmp_path))

    def add(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return add


def job_in(folder, engine):
    container = Container("scoring:1", False, 512, ["TOKEN"], "python3", engine, DIGEST)
    return Job(folder, "job", "/job.py", CODE, "run", {}, {}, {"id": "INTEGER"}, 60, [], container)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"memory_mb": 512}, "`memory_mb` applies only to a container"),
        ({"network": False}, "`network` applies only to a container"),
        ({"image": "--privileged"}, "not the name of an image"),
        ({"image": "my image"}, "not the name of an image"),
        ({"image": "a", "env": "KEY=value"}, "only the names of variables"),
        ({"image": "a", "env": "AWS_*"}, "only the names of variables"),
        ({"image": "a", "memory_mb": 2}, "32"),
        ({"image": "a", "network": "bridge"}, "network"),
    ],
)
def test_a_mistake_in_the_keys_is_refused_when_compiled(tmp_path, keys, message):
    with pytest.raises(WeirError, match=message):
        compiled(tmp_path, CODE, STEP | keys)


def test_a_step_without_an_image_is_stored_as_it_was_before_there_were_containers(tmp_path):
    workspace = Space.of(tmp_path, {}).workspace
    assert "container" not in stored_call(workspace, compiled(tmp_path, CODE, STEP))
    assert (
        stored_call(workspace, compiled(tmp_path, CODE, STEP | {"image": "a"}))["container"]["image"] == "a"
    )


@pytest.mark.parametrize(("has_container", "format_"), [(False, 1), (True, 2)])
def test_a_job_has_the_oldest_format_that_holds_it(tmp_path, has_container, format_):
    job = job_in(tmp_path, "podman")
    job = job if has_container else replace(job, container=None)
    job.save()
    assert (json.loads((tmp_path / "job.json").read_text())["format"], Job.load(tmp_path)) == (format_, job)


def test_podman_is_chosen_before_docker_unless_the_variable_says_otherwise(program, monkeypatch):
    program("docker", f"echo {DIGEST}")
    assert find_image("a").engine.name == "docker"
    program("podman", f"echo {DIGEST.removeprefix('sha256:')}")
    assert (find_image("a").engine.name, find_image("a").digest) == ("podman", DIGEST)
    monkeypatch.setenv(VARIABLE, "docker")
    assert (find_image("a").engine.name, find_image("a").digest) == ("docker", DIGEST)
    monkeypatch.setenv(VARIABLE, "dokker")
    with pytest.raises(BuildError, match="is 'dokker', and there is no such program"):
        find_image("a")


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ("Error response from daemon: No such image: a:latest", "docker has no image 'a'"),
        ("Cannot connect to the Docker daemon", "could not look up the image 'a': Cannot connect"),
    ],
)
def test_a_missing_image_is_told_from_an_engine_that_does_not_answer(program, said, message):
    program("docker", f"echo '{said}' >&2; exit 1")
    assert Images().digest("a") is None
    with pytest.raises(BuildError, match=message):
        Images().find("a")


def test_one_command_sees_one_digest_though_the_tag_moves(program):
    program("podman", f"echo {DIGEST}")
    images = Images()
    assert images.digest("a") == DIGEST
    program("podman", f"echo {'cd' * 32}")
    assert (images.find("a").digest, Images().digest("a")) == (DIGEST, "sha256:" + "cd" * 32)


def test_a_missing_engine_is_one_message(program, tmp_path):
    done = subprocess.run(
        write_spec(tmp_path, CODE, "{path: job.py, image: a}"), capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 3)
    assert "The image 'a' needs Podman or Docker, and neither is on the PATH." in done.stderr


def test_docker_is_given_the_limits_and_none_of_podmans_options(program, tmp_path):
    job = job_in(tmp_path, program("docker", ""))
    command = run_command(job, job.container, "name")
    assert {"--network=none", "--read-only", "--memory=512m", "--env=TOKEN", DIGEST} <= set(command)
    assert [part.rpartition(",")[2] for part in command if "mount" in part] == [
        "readonly",
        "target=/weir/job/target",
    ]
    assert not set(Engine("podman").own_options()) & set(command)
    online = run_command(job, replace(job.container, network=True), "name")
    assert set(command) - set(online) == {"--network=none"}


@pytest.mark.parametrize(
    ("name", "answer", "user"),
    [("podman", "", "0:0"), ("docker", "[name=rootless]", "0:0"), ("docker", "[name=seccomp]", "1000:100")],
)
def test_the_container_writes_as_weirs_user(program, monkeypatch, name, answer, user):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(os, "getegid", lambda: 100)
    assert Engine(program(name, f"echo '{answer}'")).user() == user


def test_the_sdk_that_a_container_gets_needs_only_the_standard_library(tmp_path):
    _copy_code(job_in(tmp_path, "podman"))
    code = "import sys; sys.path[:0] = ['sdk']; import orchestration.runners.containers.entry"
    subprocess.run([sys.executable, "-I", "-S", "-c", code], cwd=tmp_path, check=True)
