"""A PostgreSQL server that a test starts on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "not/for:logs@1"


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    return Path(found).resolve().parent


@contextlib.contextmanager
def postgres():
    """Yield the variables that the dagster.yaml of docs/deployment.md reads."""
    programs, user = _programs(), "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The server refuses to run as root, and no other user may enter pytest's folders.
    with tempfile.TemporaryDirectory(prefix="weir-postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        call(
            "initdb",
            "--no-sync",
            "--auth=scram-sha-256",
            "--pwfile=password",
            "-U",
            "dagster",
            "-E",
            "UTF8",
            "--no-locale",
        )
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        call("pg_ctl", "start", "--wait", "-l", "log", "-o", options)
        try:
            yield {
                "DAGSTER_PG_HOST": "127.0.0.1",
                "DAGSTER_PG_PORT": str(port),
                "DAGSTER_PG_DATABASE": "postgres",
                "DAGSTER_PG_USER": "dagster",
                "DAGSTER_PG_PASSWORD": PASSWORD,
            }
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
