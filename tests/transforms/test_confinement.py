"""A spec from someone else reads its inputs, and whatever else it was allowed."""

import json
import re
from contextlib import closing

import duckdb
import pytest
import yaml

from orchestration.config.yaml import Place, parse_yaml
from orchestration.errors import WeirError
from orchestration.sql.trees import sql
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.confinement import Allowed, NotAllowed, require_confined, require_confined_plan
from orchestration.transforms.confinement.queries import OUTSIDE_CALLS, QueryGuard
from orchestration.transforms.confinement.spec import FILE_PARAMETERS, SQL_PARAMETERS
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.examples import examples_of
from tests.transforms.support import CATALOG, transform_of

SETTING = "current_setting('threads')"
OWN_PATTERN = """
from orchestration.transforms.authoring import Node, Output, Parameters, Step, pattern

class Params(Parameters):
    text: str

@pattern(version=1, output=Output("Adds `x`."), shorthand="text")
def build(step: Step, params: Params) -> Node:
    return step.with_columns({"x": step.expression(params.text)})
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside.json").write_text('{"properties": {"a": {"type": "string"}}}')
    (tmp_path / "root" / "transforms").mkdir(parents=True)
    return tmp_path / "root"


def confined(root, keys, catalog=CATALOG, /, **allowed):
    text = yaml.safe_dump({"inputs": {"orders": "orders"}} | keys, sort_keys=False, width=1000)
    path = root / "transforms" / "spec.yaml"
    return require_confined(*parse_yaml(text, "spec.yaml"), path, catalog, Allowed(**allowed))


def step(**pattern):
    return {"transformations": [pattern]}


@pytest.mark.parametrize(
    "query",
    [
        "from read_csv('x.csv')",
        "from 'x.csv'",
        'from "x.csv"',
        "from x.csv",
        "from other_table",
        "from main.orders",
        "from information_schema.tables",
        "from duckdb_tables",
        "from query('from orders')",
        "from query_table('orders')",
        "from source, lateral read_text('x')",
        "from source cross join lateral duckdb_settings()",
        "from source join lateral query('select 1') on true",
        "from unnest((select list(content) from read_text('x')))",
        "from source where id in (from 'x.csv')",
        "from source union all from 'x.csv'",
        "from (describe source)",
        "from (summarize source)",
        "from source, (show tables)",
        "from (pivot 'x.csv' on a in (1))",
        'with "x.csv" as (from "x.csv") from "x.csv"',
        "with a as (from b), b as (select 1) from a",
        "with gone as (delete from orders returning *) from gone",
        "select getenv('HOME')",
        "select ('HOME').getenv()",
        "select \"GetEnv\"('HOME')",
        "select system.main.current_setting('threads')",
        "select [getvariable(x) for x in ['weir_run_id']]",
        "select getvariable('weir_run_id')",
        "select json_serialize_plan('from ''x.csv''')",
        "select pg_get_viewdef(1)",
        "select nextval('s') over ()",
        "select 1; select 2",
        "copy source to 'x.csv'",
    ],
)
def test_sql_that_reaches_out_is_refused_at_its_line(root, query):
    with pytest.raises(WeirError) as raised:
        confined(root, step(sql=query), root=root, python="files")
    assert raised.value.place == "spec.yaml:4"


@pytest.mark.parametrize(
    "query",
    [
        "select 'from x.csv', 'getenv(1)' as getenv, now() from Orders join source using (id)",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) from n",
        "from source, unnest([1, 2]) as u(x), range(3), lateral (select id), (values (1)) as v(y)",
        "pivot source on kind in ('a', 'b') using sum(amount)",
        "select sum(amount) over (order by id), {'a': {'b': 1}} from spec",
    ],
)
def test_sql_over_the_inputs_is_allowed(root, query):
    assert confined(root, step(sql=query)).steps[0].params.query == query


@pytest.mark.parametrize(
    "keys",
    [
        step(derive={"field": "x", "sql": SETTING}),
        step(derive={"field": "x", "sql": "1", "sql_duckdb": SETTING}),
        step(filter=SETTING),
        step(group_by={"aggregations": {"x": SETTING}}),
        step(group_by={"by": "id", "having": SETTING}),
        step(rollup={"aggregations": {"x": SETTING}}),
        step(rollup={"key_expr": SETTING}),
        step(window={"columns": {"x": SETTING}}),
        {"mappings": {"x": SETTING}},
        {"links": [{"name": "a", "table": "a", "filter": SETTING}]},
        {"quality": {"row_rules": [{"name": "a", "sql": SETTING}]}},
        {"quality": {"dataset_rules": [{"name": "a", "sql": f"/* a query */ select {SETTING}"}]}},
        {"model": {"fields": [{"name": "a", "type": "int", "rules": [{"name": "a", "sql": SETTING}]}]}},
    ],
)
def test_each_place_that_holds_sql_is_checked(root, keys):
    with pytest.raises(NotAllowed, match=r"may not call current_setting\(\)"):
        confined(root, keys)


def test_the_lists_of_parameters_cover_the_library():
    code = {found.id: found.file.read_text(encoding="utf-8") for found in CATALOG.all()}
    takes_sql = r"\.(expression|condition|query)\(|reuse\(\s*\"(" + "|".join(SQL_PARAMETERS) + ')"'
    assert {id_ for id_, text in code.items() if re.search(takes_sql, text)} == set(SQL_PARAMETERS)
    takes_file = r"\.file\(|(\.python\(|reuse\(\s*\"python\",)\s*(path=)?params\."
    assert {id_ for id_, text in code.items() if re.search(takes_file, text)} == set(FILE_PARAMETERS)


def test_every_macro_of_duckdb_that_queries_the_catalog_is_refused():
    query = "select function_name from duckdb_functions() where function_type = 'macro' and macro_definition ilike '%select %'"
    with duckdb.connect() as connection:
        assert {name for (name,) in connection.execute(query).fetchall()} <= OUTSIDE_CALLS


def test_the_examples_of_every_sql_pattern_are_allowed(root):
    for found in (found for found in CATALOG.all() if found.runtime == "sql"):
        for example in examples_of(found):
            links = [{"name": name, "table": name} for name in example.links]
            assert confined(root, step(**{found.id: example.params}) | {"links": links}).steps


FILES = {
    "schema": lambda path: {"model": {"json_schema": path}},
    "link": lambda path: {"links": [{"name": "a", "path": path}]},
    "script": lambda path: step(python=path),
    "script's files": lambda path: step(python={"path": "a.py", "files": [path]}),
    "external logic": lambda path: {"external_logic": {"path": path}},
    "rates": lambda path: step(fx_rate_ingest={"path": path}),
}


@pytest.mark.parametrize("naming", FILES.values(), ids=FILES)
def test_a_file_must_be_inside_the_root(root, naming):
    outside = root.parent / "outside.json"
    (root / "inside.json").write_text(outside.read_text())
    (root / "transforms" / "link.json").symlink_to(outside)
    (root / "data").mkdir()
    (root / "data" / "up").symlink_to(root.parent)
    assert confined(root, naming("../inside.json"), root=root, python="files")
    with pytest.raises(NotAllowed, match="may not read a file"):
        confined(root, naming("../inside.json"), python="files")
    paths = ["../../outside.json", "../../missing", str(outside), "link.json", "../data/up/outside.json"]
    for path in [*paths, "../data", "../data/*/*.json", "*/../../../outside.json", "../../root2/a"]:
        with pytest.raises(NotAllowed, match="outside the folder 'root'"):
            confined(root, naming(path), root=root, python="files")
    with pytest.raises(NotAllowed, match="URL"):
        confined(root, naming(outside.as_uri()), root=root, python="files")
    with pytest.raises(NotAllowed, match="can't be followed"):
        confined(root, naming("a\0b"), root=root, python="files")


@pytest.mark.parametrize("naming", FILES.values(), ids=FILES)
def test_a_file_that_holds_secrets_is_refused(root, naming):
    for name in (".env", ".weir/server/token", "profiles.yml"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("{}")
    (root / "transforms" / "link.json").symlink_to(root / ".env")
    for path in ("../.env", "../.weir/server/token", "../profiles.yml", "link.json", "../*/*/token", "*/.e*"):
        with pytest.raises(NotAllowed, match="hold secrets"):
            confined(root, naming(path), root=root, python="files")


def test_a_folder_of_data_may_hold_a_hidden_file(tmp_path):
    (data := tmp_path / ".projects" / "data").mkdir(parents=True)
    (data / ".gitkeep").touch()
    assert confined(data.parent, {"links": [{"name": "a", "path": str(data)}]}, root=data.parent)


@pytest.mark.parametrize("reference", ["../../outside.json", "link.json", "{uri}"])
def test_a_schema_may_not_refer_outside_the_root(root, reference):
    outside, folder = root.parent / "outside.json", root / "transforms"
    (folder / "link.json").symlink_to(outside)
    nested = {"properties": {"a": {"items": {"$ref": reference.format(uri=outside.as_uri())}}}}
    (folder / "target.json").write_text(json.dumps(nested))
    keys = {"model": {"json_schema": "target.json"}}
    assert confined(root, keys, root=root.parent).schema
    with pytest.raises(NotAllowed, match="outside") as raised:
        confined(root, keys, root=root)
    assert raised.value.place == "spec.yaml:4"


@pytest.mark.parametrize(
    ("keys", "enough"),
    [
        (step(python="a.py"), "files"),
        ({"external_logic": {"path": "a.py"}}, "files"),
        (step(parse_wkt={"field": "shape"}), "library"),
    ],
)
def test_python_needs_its_level(root, keys, enough):
    assert confined(root, keys, root=root, python=enough)
    with pytest.raises(NotAllowed, match="runs Python"):
        confined(root, keys, root=root, python={"files": "library", "library": "none"}[enough])


def test_a_url_is_never_allowed(root):
    with pytest.raises(NotAllowed, match="URL"):
        confined(root, step(fx_rate_ingest={"url": "rates"}), root=root, python="files")


@pytest.mark.parametrize(
    "keys",
    [
        {"description": "{{ env_var('HOME') }}"},
        {"meta": {"{% raw %}": 1}},
        {"tags": ["{# a #}"]},
        step(filter="id = '{{ var(\"x\") }}'"),
    ],
)
def test_jinja_is_refused(root, keys):
    with pytest.raises(NotAllowed, match="Jinja"):
        confined(root, keys)


def test_any_parameter_of_a_workspaces_pattern_may_be_sql_or_a_path(root):
    (root / "patterns" / "own" / "mine").mkdir(parents=True)
    (root / "patterns" / "own" / "mine" / "pattern.py").write_text(OWN_PATTERN)
    catalog = Catalog(root)
    with pytest.raises(NotAllowed, match="the workspace's own"):
        confined(root, step(mine="1"), catalog)
    for text in ("id + 1", "not SQL at all", "/"):
        assert confined(root, step(mine=text), catalog, root=root, own_patterns=True)
    for text in (SETTING, "../../outside.json", (root / "a").as_uri()):
        with pytest.raises(NotAllowed):
            confined(root, step(mine=text), catalog, root=root, own_patterns=True)


def test_a_plan_may_read_the_values_of_its_run_and_no_other():
    def plan(mapping):
        spec = {"inputs": {"orders": "orders"}, "mappings": {"x": mapping}}
        return compile_transform(transform_of(spec), {"orders": {"id": "BIGINT"}})

    require_confined_plan(plan({"context": "pipeline.run_id"}))
    with pytest.raises(NotAllowed, match="getvariable"):
        require_confined_plan(plan("cast(getvariable('other') as varchar)"))


def test_duckdbs_parser_sees_a_table_that_sqlglot_takes_for_text():
    from sqlglot import exp

    hidden = sql("1 + $x", x=exp.var("(from 'x.csv')"))
    with closing(QueryGuard(["source"])) as guard, pytest.raises(NotAllowed, match=r"x\.csv"):
        guard.check(hidden, Place("spec.yaml"))
