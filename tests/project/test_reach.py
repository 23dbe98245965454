from types import SimpleNamespace

import pytest

from orchestration.project.python_reads import why_unknown
from orchestration.project.reach import Reacher


def macro(package, name, body=""):
    text = f"{{% macro {name}() %}}{body}{{% endmacro %}}"
    return SimpleNamespace(unique_id=name, package_name=package, name=name, macro_sql=text)


MACROS = [
    macro("shop", "fee", "{{ inner() }}"),
    macro("shop", "inner", "{{ var('rate') }}"),
    macro("shop", "from_a_variable"),
    macro("tools", "helper"),
    macro("tools", "duckdb__dispatched"),
]
EVERY = {each.name for each in MACROS}
REACHER = Reacher(MACROS, {"rate": 1, "hook": "{{ from_a_variable() }}", "other": 2}, "shop")


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("select fee, helper -- fee()\n {# {{ fee() }} #}", set()),
        ("{{ fee() }}", {"fee", "inner"}),
        ("{% for f in [fee] %}{{ f() }}{% endfor %}", {"fee", "inner"}),
        ("{% set table = {'a': {'b': inner}} %}", {"inner"}),
        ("{{ config(post_hook='{{ inner() }}') }}", {"inner"}),
        ("{{ var('hook') }}", {"from_a_variable"}),
        ("{{ column.helper }}", set()),
        ("{% set t = tools %}{{ t.helper() }}", {"helper"}),
        ("{{ adapter.dispatch('dispatched', 'tools')() }}", {"duckdb__dispatched"}),
        ("{{ adapter.dispatch('dis' ~ 'patched')() }}", EVERY),
        ("{{ context['f' ~ 'ee']() }}", EVERY),
        ("{{ tools[name]() }}", EVERY),
        ("{{ render(text) }}", EVERY),
        ("{{ 'never closed", EVERY),
    ],
)
def test_the_macros_that_a_template_reaches(template, expected):
    assert REACHER.reach([template], "shop").macros.keys() == expected


def test_a_variable_with_a_computed_name_could_be_any():
    assert REACHER.reach(["{{ fee() }}"], "shop").variables == {"rate": 1}
    assert len(REACHER.reach(["{{ var('ra' ~ 'te') }}"], "shop").variables) == 3


@pytest.mark.parametrize(
    ("body", "is_pure"),
    [
        ("import pandas as pd; return pd.concat([dbt.ref('a').df()])", True),
        ("a = dbt.ref('a'); return session.sql('select count(*) from a')", True),
        ("return dbt.ref('a').filter('amount > abs(3)')", True),
        ("return session.sql('from other')", False),
        ("return session.sql(f'from {name}')", False),
        ("return session.read_csv('a.csv')", False),
        ("import pandas as pd; return pd.read_csv('a.csv')", False),
        ("from pandas import read_csv as r; return r('a.csv')", False),
        ("import pandas as pd; return pd.Timestamp('today')", False),
        ("import numpy as np; return np.random.rand()", False),
        ("from datetime import date; return date.today()", False),
        ("return dbt.ref('a').filter('day < current_date')", False),
        ("return open('a')", False),
        ("import requests", False),
    ],
)
def test_python_is_pure_only_if_it_reads_nothing_but_its_parents(body, is_pure):
    assert (why_unknown(f"def model(dbt, session):\n    {body}") is None) == is_pure
