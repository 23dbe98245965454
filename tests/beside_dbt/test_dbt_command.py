"""`weir dbt`: dbt's reading commands, over the published generation."""

import json
import signal
import socket
import urllib.request

import pytest

from orchestration.engines.trino.dbt_access import may_write
from orchestration.errors import UsageError, WeirError
from orchestration.project.dbt_arguments import read_arguments
from tests.beside_dbt.shop import FILES
from tests.support import Space


def shown(space, *arguments):
    done = space.workspace.dbt(["show", *arguments])
    assert done.status == 0
    return [tuple(row) for row in done.result.results[-1].agate_table.rows]


def test_it_reads_and_cannot_write_while_a_writer_is_at_work(shop, capsys):
    file = (shop.root / "warehouse.duckdb").resolve()
    before = file.read_bytes()
    shop.write("seeds/prices.csv", "item,price\ntea,4\n")
    with shop.warehouse.writing():
        assert shown(shop, "-s", "total", "--vars", "{factor: 2}") == [(482,)]
        assert "Previewing node 'total'" in capsys.readouterr().out
        assert shown(shop, "-s", "prices") == [("tea", 4)]
        inline = "select price, rate from {{ ref('prices') }}, 'data/rate.csv'"
        assert shown(shop, "--inline", inline, "-t", "prod") == [(2, 7)]
        for statement in ("drop table price_history", "copy prices to 'out.csv'"):
            assert (
                shop.workspace.dbt(["compile", "--inline", f'{{% do run_query("{statement}") %}}']).status
                == 2
            )
    assert "only reads" in capsys.readouterr().out
    assert file.read_bytes() == before
    assert not (shop.root / "out.csv").exists() and not (shop.root / "shop.duckdb").exists()


def test_the_docs_have_every_table_and_no_hook_runs(shop):
    done = shop.workspace.dbt("docs generate --static")
    assert (done.status, done.generation, done.target_path) == (0, 2, str(shop.root / "target"))
    catalog = json.loads((shop.root / "target/catalog.json").read_text())
    assert len(catalog["nodes"]) == 6
    assert list(catalog["sources"]["source.shop.landing.orders"]["columns"])[:3] == ["id", "day", "amount"]
    assert "not in" in (shop.root / "target/compiled/shop/models/prices_seen.sql").read_text()
    assert (shop.root / "target/assets/logo.svg").is_file()
    assert "weir_skip" not in (shop.root / "target/static_index.html").read_text()


def test_ls_compares_with_the_published_generation_or_a_named_state(shop):
    shop.edit("models/menu.sql", "item", "item ")
    listing = ["--quiet", "ls", "--output", "name", "--resource-type", "model", "-s", "state:modified"]
    assert shop.workspace.dbt(listing).result == ["menu"]
    listing[-3:] = ["seed", "-s", "state:modified", "--state=.weir/artifacts/prod"]
    assert shop.workspace.dbt(listing).result == ["prices"]
    with pytest.raises(UsageError, match="--bogus"):
        shop.workspace.dbt("ls --bogus")


def test_nothing_can_be_shown_before_the_first_run(tmp_path):
    with pytest.raises(WeirError, match="Nothing is published"):
        Space.of(tmp_path, FILES).workspace.dbt("show -s total")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        *((command, "weir run") for command in ("run", "build -s a", "seed", "snapshot", "retry")),
        ("--log-format json --target show run", "weir run"),
        ("run-operation show", "hook"),
        ("test", "weir check"),
        ("source freshness", "weir check"),
        ("clone", "weir preview"),
        ("deps", "dbt deps"),
        ("shwo", "Did you mean 'show'"),
        ("docs", "No dbt command"),
        ("", "No dbt command"),
        ("--bogus ls", "--bogus"),
        ("ls --target", "no value"),
        ("ls -s 'a", "closing quotation"),
        ("docs serve --host 0.0.0.0", "loopback"),
        ("docs serve --host=", "loopback"),
    ],
)
def test_other_commands_are_refused_with_what_to_do(line, said):
    with pytest.raises(UsageError, match=said):
        read_arguments(line)


def test_flags_are_found_on_either_side_of_the_command():
    found = read_arguments("--target=prod docs --quiet generate --vars '{a: 1}' -s run")
    assert (found.command, found.taken) == ("docs generate", {"--target": "prod", "--vars": "{a: 1}"})
    assert found.others == ["docs", "--quiet", "generate", "-s", "run"]


@pytest.mark.parametrize(
    ("sql", "writes"),
    [
        ("/* insert */ with a as (select 'drop') select * from a;", False),
        ("show tables; set session x = 1; explain select 1", False),
        ("select 1; insert into t values (1)", True),
        ("/* a */ EXPLAIN ANALYZE delete from t", True),
        ("call system.rollback_to_snapshot('a', 'b', 1)", True),
        ("execute immediate 'drop table t'", True),
    ],
)
def test_statements_that_may_write_on_trino(sql, writes):
    assert may_write(sql) == writes


@pytest.mark.slow
def test_the_command_documents_the_sample_and_serves_it(sample):
    assert "Catalog written" in sample.weir("dbt", "--no-use-colors", "docs", "generate").out
    target = sample.root / "dbt_project/target"
    catalog, manifest = (
        json.loads((target / f"{name}.json").read_text()) for name in ("catalog", "manifest")
    )
    project = sample.session().project
    assert {*catalog["nodes"], *catalog["sources"]} == {node.unique_id for node in project.nodes.values()}
    hydrated = [node for node in project.models if "transform" in node.settings]
    assert hydrated
    for node in hydrated:
        assert (
            sample.root / "dbt_project" / manifest["nodes"][node.unique_id]["original_file_path"]
        ).is_file()

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = sample.start("dbt", "docs", "serve", "--no-browser", "--port", port, preexec_fn=interruptible)
    try:
        assert any("Serving docs" in line for line in server.stdout)
        assert fetch(f"http://127.0.0.1:{port}/catalog.json") == catalog
    finally:
        server.send_signal(signal.SIGINT)
        out, err = server.communicate(timeout=60)
    assert server.returncode == 130 and "Traceback" not in out + err


def interruptible():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
        return json.load(response)
