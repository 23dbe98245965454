"""The SQL that the translator writes. Each case in translations.sql is a comment, DuckDB's query and Trino's."""

from pathlib import Path

import duckdb
import pytest
import sqlglot

from orchestration.engines.trino.engine import TRINO
from orchestration.sql.binding import empty_query, schema_of

SOURCE = {
    "id": "BIGINT",
    "name": "VARCHAR",
    "x": "DOUBLE",
    "price": "DECIMAL(10,2)",
    "day": "DATE",
    "seen": "TIMESTAMP",
    "tags": "VARCHAR[]",
}
CASES = [
    case.strip().split("\n", 2)
    for case in Path(__file__).with_name("translations.sql").read_text(encoding="utf-8").split("\n\n")
]


def translated(query):
    with duckdb.connect() as connection:
        connection.execute(f"create view source as {empty_query(SOURCE)}")
        columns = schema_of(connection.sql(query))
    return TRINO.translation().translate(sqlglot.parse_one(query, "duckdb"), {"source": SOURCE}, columns)


@pytest.mark.parametrize(("before", "after"), [pytest.param(*sql, id=about[3:]) for about, *sql in CASES])
def test_the_sql_that_is_written(before, after):
    assert f"{translated(before).sql};" == after


def test_each_read_of_a_table_is_a_scan():
    assert translated("select id from source where id in (select id from source)").scans == {"source": 2}


def test_an_error_is_raised_whatever_type_its_branch_takes():
    written = translated("select case when id > 0 then true else error(name) end as ok from source").sql
    assert 'else cast(fail(t1."name") as boolean) end' in written
