import pytest

from orchestration.warehouse.duck.database import DuckDatabase
from orchestration.warehouse.slices import PeriodColumn, measure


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
        ("(1, 'a'), (2, 'b')", "(1, 'b'), (2, 'a')"),
        ("(1, 2)", "(2, 1)"),
        ("(0), (1)", "(null), (1)"),
        ("(''), ('x')", "(null), ('x')"),
        ("(1), (2)", "(1), (2), (2)"),
        ("(1), (1), (2)", "(1), (2), (2)"),
        ("(1), (1), (3), (3)", "(2), (2), (3), (3)"),
        ("('ab', 'c')", "('a', 'bc')"),
        ("([]::int[])", "(null::int[])"),
        ("(['a, b'])", "(['a', 'b'])"),
        ("(-1::hugeint)", "(0::hugeint)"),
        ("(-0.000001::decimal(38, 6))", "(0::decimal(38, 6))"),
        ("(interval 1 month)", "(interval 30 day)"),
        ("('a' collate nocase)", "('A' collate nocase)"),
        ("(1::int)", "(1::bigint)"),
        ("(0.1::double + 0.2)", "(0.3::double)"),
    ],
)
def test_different_rows_have_different_checksums(database, one, other):
    assert checksum(database, one) != checksum(database, other)


def test_the_order_of_rows_does_not_count(database):
    assert checksum(database, "(1, 'a'), (2, null), (2, null)") == checksum(
        database, "(2, null), (1, 'a'), (2, null)"
    )


@pytest.mark.parametrize("tail", ["", "abc", "abcdefg"])
def test_strings_that_duckdbs_own_hash_confuses_are_told_apart(database, tail):
    text = f"'abcdefg' || chr(a::int) || '{tail}' || chr(b::int)"
    relation = f"(select printf('%04d-%02d', a, b - 64) as p, {text} as t from range(33, 127) x(a), range(65, 77) y(b))"
    found = measure(database, relation, [("t", "VARCHAR")], PeriodColumn("p", "VARCHAR", "month"))
    assert len({part.checksum for part in found.values()}) == 94 * 12


@pytest.mark.parametrize("type_", ["VARCHAR", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"])
def test_a_window_holds_exactly_its_periods(database, type_):
    days = "('2026-11-30 23:59:59'), ('2026-12-01'), ('2027-01-31 23:59:59'), ('2027-02-01'), (null)"
    relation = f"(select cast(col0 as {type_}) as at_ from (values {days}))"
    column = PeriodColumn("at_", type_, "month")
    found = measure(database, relation, [("at_", type_)], column, ["2026-12", "2027-01", "undated"])
    assert {period: part.rows for period, part in found.items()} == {"2026-12": 1, "2027-01": 1, "undated": 1}
