"""The cluster that `make trino` starts. Each test has schemas of its own there."""

import contextlib
import shutil
import subprocess
import sys
import uuid

import pytest
import yaml

from scripts import local_trino


class Cluster:
    port = local_trino.PORT
    staging = (local_trino.FOLDER / "data" / "staging").as_uri()

    def __init__(self):
        self.made = []

    @classmethod
    def find(cls):
        if not local_trino.answers():
            pytest.fail("Trino is not running. Use `make test-trino`, or `make trino` first.", pytrace=False)
        return cls()

    def rows(self, sql):
        """As any client would read them."""
        import trino

        options = {"user": "reader", "catalog": "iceberg", "timezone": "UTC"}
        with trino.dbapi.connect(host="127.0.0.1", port=self.port, **options) as connection:
            return [tuple(row) for row in connection.cursor().execute(sql).fetchall()]

    def new_schema(self):
        self.made.append(f"t{uuid.uuid4().hex[:8]}")
        return self.made[-1]

    @contextlib.contextmanager
    def tidied(self):
        """Remove the schemas made in the block, as each makes the file metastore slower for every test."""
        before = len(self.made)
        yield
        for schema in self.made[before:]:
            for path in (local_trino.FOLDER / "data").glob(f"*/*{schema}*"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def target(self, schema):
        """An output of a dbt profile."""
        server = {"type": "trino", "host": "127.0.0.1", "port": self.port, "user": "weir", "threads": 2}
        staging = {"staging_catalog": "hive", "staging_location": self.staging}
        return server | {"database": "iceberg", "schema": schema, "weir": staging}

    def adopt(self, space, schema=None):
        """Make Trino the default target of a workspace, in a schema of its own. Returns the schema."""
        schema, project = schema or self.new_schema(), space.workspace.project_dir
        name = yaml.safe_load((project / "dbt_project.yml").read_text())["profile"]
        outputs = {"dev": {"type": "duckdb"}, "trino": self.target(schema)}
        (project / "profiles.yml").write_text(yaml.safe_dump({name: {"target": "trino", "outputs": outputs}}))
        return schema

    def node(self, command, name):
        subprocess.run([sys.executable, local_trino.__file__, command, "--node", name], check=True)
