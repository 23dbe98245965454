"""Each of the six expectations passes sound data and fails the fault that it is for, in one dbt run."""

import pytest
import yaml

from tests.support import Space

MONTH = "strftime(date '2024-01-01' + interval (m) month, '%Y-%m')"


def rows(count, months=36, where="true"):
    return f"select {MONTH} as period, i from range({months}) a(m), range(3000) b(i) where i < {count} and {where}"


def cells(value="100", where="true"):
    groups = "(values ('north'), ('south')) g(region)"
    return f"select {MONTH} as period, region, {value} as total from range(36) a(m), {groups} where {where}"


RATIO = {"row_ratio": {}}
AGAINST_ALL = {"periods_from": "ref('all_cells')"}
CELLS = {"cell_completeness": {"group_column": "region"}}
SWING = {"volatility": {"column_name": "total", "group_column": "region"}}
CASES = {
    "all_cells": (cells(), CELLS, []),
    "steady": (rows(1000), RATIO, []),
    "growing": (rows("1000 * 1.015 ** m"), RATIO, []),
    "churning": (rows("1000 * 0.985 ** m"), RATIO, []),
    "one_period": (rows(10, months=1), RATIO, []),
    "on_the_limit": (rows("if(m = 5, 980, 1000)"), RATIO, []),
    "short_newest": (rows("1000 * 1.015 ** m * if(m = 35, 0.97, 1)"), RATIO, ["2026-12"]),
    "short_first": (rows("if(m = 0, 970, 1000)"), RATIO, ["2024-01"]),
    "short_pair_near_the_end": (rows("if(m in (33, 34), 800, 1000)"), RATIO, ["2026-10", "2026-11"]),
    "long_month": (rows("if(m = 12, 1030, 1000)"), RATIO, ["2025-01"]),
    "absent_months": (rows(1000, where="m not in (11, 12)"), RATIO, ["2024-12", "2025-01"]),
    "absent_newest": (rows(1000, months=35), {"row_ratio": AGAINST_ALL}, ["2026-12"]),
    "absent_day": (
        "select date '2026-12-25' + d::int as period from range(14) a(d), range(9) where d != 7",
        {"row_ratio": {"grain": "day"}},
        ["2027-01-01"],
    ),
    "new_group": (cells(where="region = 'north' or m > 20"), CELLS, []),
    "missing_cell": (cells(where="region = 'north' or m != 7"), CELLS, ["2024-08"]),
    "missing_newest_cell": (cells(where="region = 'north' or m != 35"), CELLS, ["2026-12"]),
    "closed_group": (cells(where="region = 'north' or m < 6"), CELLS, ["2024-07", "2024-08", "2024-09"]),
    "missing_newest_period": (
        cells(where="m < 35"),
        {"cell_completeness": {"group_column": "region", **AGAINST_ALL}},
        ["2026-12"],
    ),
    "doubling_over_years": (cells("100 * 1.02 ** m"), SWING, []),
    "swing_on_the_limit": (cells("if(m = 3, 130, 100)"), SWING, []),
    "swing": (cells("if(m = 35 and region = 'south', 69, 100)"), SWING, ["2026-12"]),
    "swing_from_zero": (cells("if(m = 1, 1, 0)"), SWING, ["2024-02"]),
    "unique": (cells(), {"key_unique": {"columns": ["region", "period"]}}, []),
    "repeated": (
        f"{cells()} union all {cells(where='m = 2')}",
        {"key_unique": {"columns": ["region", "period"]}},
        ["2024-03"],
    ),
    "zero": (cells("0"), {"no_negative": {"column_name": "total"}}, []),
    "negative": (cells("if(m = 4, -0.01, 1)"), {"no_negative": {"column_name": "total"}}, ["2024-05"]),
    "at_ceiling": (cells("200"), {"ceiling": {"column_name": "total", "max_value": 200}}, []),
    "odd_name": (
        f"""select period, total as "it's high" from ({cells("if(m = 4, 201, 1)")})""",
        {"ceiling": {"column_name": "it's high", "max_value": 200}},
        ["2024-05"],
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    models = [
        {
            "name": name,
            "config": {"meta": {"weir": {"period": "period", "grain": arguments.get("grain", "month")}}},
            "data_tests": [{check: {"arguments": arguments}}],
        }
        for name, (_, test, _) in (CASES | {"empty": ("", RATIO, [])}).items()
        for check, arguments in test.items()
    ]
    files = {f"models/{name}.sql": sql for name, (sql, _, _) in CASES.items()}
    files |= {"models/empty.sql": rows(0), "models/schema.yml": yaml.safe_dump({"models": models})}
    result = Space.of(tmp_path_factory.mktemp("expectations"), files).run()
    assert result.outcome == "blocked", result.error
    return {check.model: check for check in result.checks if check.kind == "output"}


@pytest.mark.parametrize("name", CASES)
def test_failing_periods(results, name):
    _, test, expected = CASES[name]
    check = results[name]
    assert (check.name, check.unknown, check.periods, check.passed) == (*test, None, expected, not expected)


def test_a_failure_has_its_observed_value_threshold_and_rows(results):
    check = results["odd_name"]
    assert (check.observed, check.threshold, check.rows) == ("201", "at most 200", 2)
    assert check.failures[0].sample[0]["it's high"] == 201


def test_a_check_over_no_rows_has_not_passed(results):
    assert (results["empty"].passed, results["empty"].unknown) == (False, "empty has no rows")
    assert results["empty"].blocking
