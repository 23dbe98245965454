"""A check that fails is reported in full, at a bearable cost, and a waiver covers no more than it saw."""

import resource

import pytest

from tests.support import Space, failed


def test_a_waiver_does_not_cover_rows_beyond_the_limit_of_its_test(tmp_path):
    def without_email(ids):
        return "id,email\n" + "".join(f"{id_},\n" for id_ in ids)

    files = {
        "models/schema.yml": """
            sources:
              - name: landing
                tables: [{name: t, columns: [{name: id, data_type: int}, {name: email, data_type: varchar}]}]
            models:
              - name: m
                columns: [{name: email, data_tests: [{not_null: {name: has_email, config: {limit: 5}}}]}]
        """,
        "models/m.sql": "select id, email from {{ source('landing', 't') }} order by id",
        "landing/t/1.csv": without_email(range(1, 6)) + "6,ann@example.com\n",
    }
    space = Space.of(tmp_path, files)
    space.publish(accept=["has_email"], reason="five old accounts")
    space.write("landing/t/2.csv", without_email(range(100, 1100)))
    assert space.run().outcome == "blocked"
    assert space.rows("select count(*) from m where email is null") == [(5,)]


def test_volatility_warns_of_a_measure_that_is_usually_zero(tmp_path):
    files = {
        "models/m.sql": """
            select make_date(2026, i::int, 1) as period, case when i in (3, 8) then 50 else 0 end as refunds
            from range(1, 13) t(i)
        """,
        "models/m.yml": """
            models:
              - name: m
                config: {meta: {weir: {period: period}}}
                columns: [{name: refunds, data_tests: [{volatility: {config: {severity: warn}}}]}]
        """,
    }
    assert failed(Space.of(tmp_path, files).publish()) == {"volatility": ["2026-03", "2026-08"]}


@pytest.mark.parametrize("stray", ["1970-01-01", pytest.param("9999-12-31", marks=pytest.mark.slow)])
def test_one_stray_date_blocks_in_seconds_and_megabytes(tmp_path, stray):
    """Through the command, as Dagster records a check for each period. It is killed if it runs away."""
    files = {
        "models/m.sql": f"""
            {{{{ config(meta={{'weir': {{'period': 'day', 'grain': 'day'}}}}) }}}}
            select date '2026-01-01' + i::int as day from range(30) t(i) union all select date '{stray}'
        """,
        "models/m.yml": "models: [{name: m, data_tests: [row_ratio]}]",
    }
    space = Space.of(tmp_path, files)
    done = space.weir("run", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (40, 40)))
    assert "row_ratio" in done.out + done.err
    assert sum(path.lstat().st_size for path in (tmp_path / ".weir").rglob("*")) < 100_000_000


def test_a_waiver_that_names_a_period_covers_no_other(tmp_path):
    files = {
        "models/m.sql": """
            {{ config(meta={'weir': {'period': 'month'}}) }}
            from (values ('2026-01', -1), ('2026-02', -2), ('2026-03', 3)) as t (month, amount)
        """,
        "models/m.yml": "models: [{name: m, columns: [{name: amount, data_tests: [no_negative]}]}]",
    }
    space = Space.of(tmp_path, files)
    result = space.run(accept=["no_negative@2026-01"], reason="a refund")
    assert [failure.period for check in result.checks for failure in check.blocking] == ["2026-02"]
    assert "not a period" in space.run(accept=["no_negative@July"], reason="a refund").error.cause
    space.publish(accept=["m.no_negative@2026-01..2026-02"], reason="refunds")
