import pytest

from orchestration.core.checks import CheckResult, Failure
from orchestration.core.project import Check
from orchestration.lineage.masking import MASK, mask_results

SECRET = "p1@example.org"


@pytest.fixture
def masked(site):
    def mask(sql, *, name="c", model="m", unknown=None, **failure):
        site.add("m", "select email, area from landing.people", ["landing.people"])
        site.project.checks.append(Check("c", "c", "m", ["m"], "output", "error", "1", ""))
        site.executed["c"] = sql
        site.assess()
        result = CheckResult(name, model, "error", failures=[Failure("", 1, "f", **failure)], unknown=unknown)
        mask_results(site.graph, [result], site.database.engine.tracing())
        assert SECRET not in repr(result)
        return result.failures[0]

    return mask


def test_a_restricted_value_is_masked_under_any_name(masked):
    sql = "select email as area, max(area) as email, count(*) as n from m group by m.email"
    assert masked(sql, sample=[{"area": SECRET, "email": "north", "n": 2}]).sample == [
        {"area": MASK, "email": "north", "n": 2}
    ]


def test_without_the_checks_sql_only_known_safe_columns_are_shown(masked):
    assert masked(None, sample=[{"area": "north", "other": SECRET}]).sample == [
        {"area": "north", "other": MASK}
    ]


def test_an_observed_value_is_masked(masked):
    failure = masked(
        "select email as weir_observed from m", observed=SECRET, sample=[{"weir_observed": SECRET}]
    )
    assert failure.observed == MASK


def test_a_value_that_an_error_quotes_is_masked(masked):
    error = f"Could not convert string '{SECRET}' to INT32"
    assert masked(None, unknown=error, detail=error).detail == f"Could not convert string '{MASK}' to INT32"


def test_the_reason_for_a_quarantine_is_masked(masked):
    reason = f"row 3: Email: '{SECRET}' is not a valid BIGINT"
    failure = masked(
        None, name="quarantined_share", model="landing.people", detail=reason, sample=[{"first": reason}]
    )
    assert failure.detail == f"row 3: Email: '{MASK}' is not a valid BIGINT"
