"""`orchestration.apply` on Spark frames."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest

import orchestration
from orchestration.errors import WeirError
from tests.spark.session import MISLEADING
from tests.transforms.support import contract

pytestmark = pytest.mark.spark

ORDERS = """
select * from values (1L, '9.50', 'fr', timestamp_ltz '2026-07-14 23:30:00Z'), (2L, '-1', 'fr', null),
  (3L, '1,5', 'xx', null), (4L, '4', 'FR', null) as t(id, amount, `Land.code`, at)
"""
RULES = {"row_rules": [{"name": "positive", "sql": "amount > 0"}]}


@pytest.fixture
def spec(tmp_path):
    def write(document):
        (tmp_path / "spec.yaml").write_text(json.dumps(document))
        return tmp_path / "spec.yaml"

    return write


def rows(frame, *columns):
    return sorted(tuple(row.values()) for row in frame.select(*columns).toArrow().to_pylist())


def test_a_frame_stays_in_its_session_whose_settings_do_not_count(spark, spec, monkeypatch):
    orders = spark.sql(ORDERS).selectExpr(
        "id", "amount", "collate(`Land.code`, 'UTF8_LCASE') as `Land.code`", "at"
    )
    lookup = {"field": "land", "reference": "lands", "on": "Land.code", "key": "code", "value": "name"}
    document = contract(
        {"id": "long", "amount": "double"},
        links=[{"name": "lands", "table": "lands"}],
        transformations=[{"lookup": lookup}, {"derive": {"field": "day", "sql": '"at"::date::varchar'}}],
        quality=RULES,
    )
    settings, views, collected = spark.conf.getAll, spark.catalog.listTables("global_temp"), []
    with monkeypatch.context() as patch:
        kind, collect = type(orders), type(orders).collect
        patch.setattr(kind, "collect", lambda self: collected.append(self.columns) or collect(self))
        for method in ("toArrow", "toPandas", "toLocalIterator"):
            patch.setattr(kind, method, None)
        lands = pl.DataFrame({"code": ["fr"], "name": ["France"]})
        result = orchestration.apply(spec(document), {"source": orders, "lands": lands})
    assert {name for names in collected for name in names} == {"rule", "count(1)"}
    assert (spark.conf.getAll, spark.catalog.listTables("global_temp")) == (settings, views)
    assert MISLEADING.items() <= settings.items()
    assert result.accepted.sparkSession is spark
    assert rows(result.accepted, "id", "amount", "land", "day", "at") == [
        (1, 9.5, "France", "2026-07-14", datetime(2026, 7, 14, 23, 30, tzinfo=UTC)),
        (4, 4.0, None, None, None),
    ]
    assert rows(result.quarantined, "id", "_failed_rules") == [
        (2, ["positive"]),
        (3, ["amount_type", "positive"]),
    ]
    assert (result.rows_input, result.failed_rules) == (4, {"amount_type": 1, "positive": 2})
    assert "'amount' was converted by SQL alone" in result.notes[-1]
    assert result.accepted.join(orders, "id").count() == 2


def test_columns_of_no_type_are_kept(spark, spec):
    frame = spark.sql("select 1 as amount, null as nothing, array() as none")
    assert rows(orchestration.apply(spec({"quality": RULES}), frame).accepted, "*") == [(1, None, [])]


def test_a_history_is_continued(spark, spec):
    path, result = spec({"primary_key": ["id"], "materialization": {"strategy": "merge"}}), None
    for values in ("(1, 'new'), (2, 'new')", "(2, 'paid')"):
        result = orchestration.apply(path, spark.sql(f"values {values} as t(id, state)"), previous=result)
    assert rows(result.target, "id", "state") == [(1, "new"), (2, "paid")]


@pytest.mark.parametrize(
    ("query", "steps", "named"),
    [
        ("select parse_json('1') as v", [], "'v', which is VARIANT"),
        ("select interval 1 day as v", [], "'v', which is INTERVAL"),
        ("select struct() as v", [], "'v', which is STRUCT<>"),
        ("select map() as v", [], "'v', which is MAP<VOID,VOID>"),
        ("select 1 as ``", [], "no name"),
        ("select 1 as v, 2 as v", [], "two columns named 'v'"),
        (
            "select raise_error('ran') || '' as v",
            [{"derive": {"field": "w", "sql": "levenshtein(v, 'a')"}}],
            "levenshtein",
        ),
        (
            "select 1 as v",
            [{"filter": {"sql": "v > 0"}}, {"python": {"path": "step.py", "columns": {"v": "int"}}}],
            "never collected",
        ),
    ],
)
def test_what_cannot_run_is_refused_by_name(spark, spec, tmp_path, query, steps, named):
    (tmp_path / "step.py").write_text("def run(runner): pass\n")
    with pytest.raises(WeirError, match=named):
        orchestration.apply(spec({"transformations": steps}), spark.sql(query))
