"""A Trino target that cannot be used. These need no cluster."""

import socket

import pytest

from orchestration.errors import WeirError
from orchestration.warehouse.trino.names import Key, Layout, renamed
from orchestration.warehouse.trino.types import from_trino, to_trino
from tests.support import Space

SECRET = "correct-horse-battery"


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def with_target(root, port, settings):
    output = f"{{type: trino, host: 127.0.0.1, port: {port}, user: me, database: iceberg, {settings}}}"
    profile = f"shop:\n  target: dev\n  outputs:\n    dev: {{type: duckdb}}\n    far: {output}\n"
    return Space.of(root, {"profiles.yml": profile, "models/one.sql": "select 1 as one"})


@pytest.mark.parametrize("command", [["run"], ["query", "select 1"], ["status"], ["history"]])
def test_an_unreachable_server_is_one_message_with_no_secret(tmp_path, closed_port, monkeypatch, command):
    monkeypatch.setenv("TRINO_PASSWORD", SECRET)
    space = with_target(
        tmp_path, closed_port, "schema: s, method: ldap, password: \"{{ env_var('TRINO_PASSWORD') }}\""
    )
    done = space.weir(*command, "--target", "far", status=1)
    cause, place, fix = done.err[done.err.index("error:") :].splitlines()
    assert cause == f"error: Trino at 127.0.0.1:{closed_port} cannot be reached: connection refused."
    assert (place.split(), "`host` and `port`" in fix) == (["in:", "profiles.yml"], True)
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("threads: 1", "has no `schema`"),
        ("schema: s, weir: {staging_locaton: x}", "Did you mean 'staging_location'?"),
        ("schema: s, method: ldap, password: \"{{ env_var('NOT_SET') }}\"", "export NOT_SET"),
        (f"schema: s, method: jwt, jwt_token: [{SECRET}]", "is not valid"),
    ],
)
def test_a_bad_target_is_explained(tmp_path, closed_port, settings, expected):
    result = with_target(tmp_path, closed_port, settings).run(target="far")
    assert (result.exit_status, result.error.place) == (2, "profiles.yml")
    assert expected in str(result.error)
    assert SECRET not in str(result.error)


def test_only_names_of_tables_are_rewritten():
    def rename(key):
        return Key("c", "private", key.name) if key == Key("c", "s", 'o"dd') else None

    sql = """select 's."o""dd"', S."o""dd".x from c.s."O""dd", other.s."o""dd" -- s."o""dd\""""
    assert renamed(sql, "c", rename) == (
        """select 's."o""dd"', "c"."private"."o""dd".x from "c"."private"."o""dd", other.s."o""dd" -- s."o""dd\""""
    )


def test_a_column_of_an_alias_is_not_taken_for_a_table():
    sql = "select sales.region from sales.region as sales"
    moved = renamed(sql, "c", {Key("c", "sales", "region"): Key("c", "private", "region")}.get)
    assert moved == 'select sales.region from "c"."private"."region" as sales'


def test_a_broken_project_reads_duckdb_only_if_the_last_run_was_there(tmp_path, closed_port):
    space = with_target(tmp_path, closed_port, "schema: s")
    space.publish()
    space.write("dbt_project.yml", "name: [")
    assert space.rows("select * from one") == [(1,)]
    space.workspace.remember(None, "trino")
    with pytest.raises(WeirError, match="not valid YAML"):
        space.rows("select * from one")


@pytest.mark.parametrize(
    ("schema", "owner"),
    [
        ("shop__g7_0a1b2c3d", "g7_0a1b2c3d"),
        ("shop__t_0a1b2c3d__landing", "t_0a1b2c3d"),
        ("shop", None),
        ("shop__weir", None),
        ("shop__t_archive", None),
        ("shop_dev__g7_0a1b2c3d", None),
    ],
)
def test_a_sweep_knows_only_this_targets_own_schemas(schema, owner):
    assert Layout("c", "shop").owner(schema) == owner


@pytest.mark.parametrize(
    ("trino", "ours", "stored"),
    [
        ("varchar(5)", "VARCHAR", "varchar"),
        ("decimal(18, 2)", "DECIMAL(18,2)", "decimal(18,2)"),
        ("timestamp(3) with time zone", "TIMESTAMP WITH TIME ZONE", "timestamp(6) with time zone"),
        ("array(map(varchar(1), real))", "MAP(VARCHAR, FLOAT)[]", "array(map(varchar, real))"),
        (
            'row("a, b" smallint, c array(json))',
            'STRUCT("a, b" SMALLINT, "c" JSON[])',
            'row("a, b" integer, "c" array(varchar))',
        ),
    ],
)
def test_types_go_both_ways(trino, ours, stored):
    assert (from_trino(trino), to_trino(ours)) == (ours, stored)
