"""Values that DuckDB's own hash confuses. What holds on both engines is in test_promises."""

import pytest

from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.period_column import PeriodColumn, measure


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with DuckDatabase(tmp_path_factory.mktemp("slices") / "test.duckdb", read_only=False) as opened:
        yield opened


def checksum(database, values):
    relation = f"(from (values {values}))"
    return measure(database, relation, database.columns(relation))[""].checksum


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("([]::int[])", "(null::int[])"),
        ("(-1::hugeint)", "(0::hugeint)"),
        ("(-0.000001::decimal(38, 6))", "(0::decimal(38, 6))"),
        ("(interval 1 month)", "(interval 30 day)"),
        ("('a' collate nocase)", "('A' collate nocase)"),
    ],
)
def test_different_rows_have_different_checksums(database, one, other):
    assert checksum(database, one) != checksum(database, other)


@pytest.mark.parametrize("tail", ["", "abc", "abcdefg"])
def test_strings_that_duckdbs_own_hash_confuses_are_told_apart(database, tail):
    text = f"'abcdefg' || chr(a::int) || '{tail}' || chr(b::int)"
    relation = f"(select printf('%04d-%02d', a, b - 64) as p, {text} as t from range(33, 127) x(a), range(65, 77) y(b))"
    found = measure(database, relation, [("t", "VARCHAR")], PeriodColumn("p", "VARCHAR", "month"))
    assert len({part.checksum for part in found.values()}) == 94 * 12
