"""Profiles whose targets have DuckDB files, and access to those files from outside weir."""

import duckdb

ONE_TARGET = {"profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}"}
TWO_TARGETS = {
    "profiles.yml": """
        shop:
          target: dev
          outputs:
            dev: {type: duckdb, path: dev.duckdb}
            prod: {type: duckdb, path: prod.duckdb}
    """
}


def load(space, sql, target="dev"):
    """Run statements on a target's own file, as a loader would."""
    with duckdb.connect(space.root / f"{target}.duckdb") as connection:
        connection.execute(sql)


def read(path, sql):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute(sql).fetchall()
