"""A Trino target that cannot be used. These need no cluster."""

import socket
import socketserver
import ssl
import subprocess
import threading

import pytest
import requests

from orchestration.engines.trino.client import TrinoServer, failure
from orchestration.engines.trino.names import Key, Layout, renamed
from orchestration.engines.trino.types import from_trino, to_trino
from orchestration.errors import WeirError
from tests.support import Space

SECRET = "correct-horse-battery"


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def self_signed_port(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run(["openssl", "req", *options, "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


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
        (f"schema: s, weir: {{staging_location: 's3://b/p?secret_key={SECRET}'}}", "AWS_ENDPOINT_URL"),
        ("schema: s, method: ldap, password: \"{{ env_var('NOT_SET') }}\"", "export NOT_SET"),
        (f"schema: s, method: jwt, jwt_token: [{SECRET}]", "is not valid"),
    ],
)
def test_a_bad_target_is_explained(tmp_path, closed_port, settings, expected):
    result = with_target(tmp_path, closed_port, settings).run(target="far")
    assert (result.exit_status, result.error.place) == (2, "profiles.yml")
    assert expected in str(result.error)
    assert SECRET not in str(result.error)


@pytest.mark.parametrize("is_overridden", [False, True])
def test_an_untrusted_certificate_is_explained(tmp_path, self_signed_port, monkeypatch, is_overridden):
    monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", requests.certs.where() if is_overridden else "")
    space = with_target(tmp_path / "shop", self_signed_port, "schema: s, http_scheme: https")
    error = space.run(target="far").error
    assert "over TLS: certificate verify failed: self" in error.cause
    assert ("Unset REQUESTS_CA_BUNDLE," in error.fix) == is_overridden


@pytest.mark.parametrize(
    ("name", "advice"), [("HIVE_METASTORE_ERROR", "metastore and storage"), ("NO_NODES_AVAILABLE", "workers")]
)
def test_a_failure_of_the_catalog_is_not_put_down_to_the_workers(name, advice):
    server = TrinoServer("here:1", "c", "s", "profiles.yml", dict, str)
    message = f'TrinoExternalError(type=EXTERNAL, name={name}, message="It broke", query_id=q1)'
    assert advice in failure(server, message).fix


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
