"""What dbt does again on every run, weir does again too, unless it has shown that nothing would change."""

import pytest

from orchestration.runs.status import status
from tests.support import Space

pytestmark = pytest.mark.slow

INCREMENTAL = "{{ config(materialized='incremental'%s) }}"
FILES = {
    "models/numbers.sql": "select range::int as n from range(3)",
    "models/filtered.sql": INCREMENTAL % ""
    + "from {{ ref('numbers') }} {% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}",
    "models/keyed.sql": INCREMENTAL % ", unique_key='n'" + "from {{ ref('numbers') }}",
    "models/appends.sql": INCREMENTAL % "" + "from {{ ref('numbers') }}",
    "models/vouched.sql": INCREMENTAL % ", meta={'weir': {'refresh': 'inputs'}}"
    + "from {{ ref('numbers') }}",
    "models/catches_up.sql": INCREMENTAL % ""
    + """from {{ ref('numbers') }}
        where n = {% if is_incremental() %} (select max(n) + 1 from {{ this }}) {% else %} 1 {% endif %}""",
    "models/deletes_first.sql": INCREMENTAL % ""
    + """{% if is_incremental() %}{% do run_query('delete from ' ~ this) %}{% endif %} from {{ ref('numbers') }}""",
    "models/timed.sql": "select now() as built_at",
    "models/invoked.sql": "select '{{ invocation_id }}' as id",
    "models/audited.sql": """
        {{ config(post_hook=['create table if not exists audit (n int)', 'insert into audit values (1)']) }}
        select 1 as n
    """,
    "models/pure.py": "def model(dbt, session):\n    return dbt.ref('numbers').df().head(2)\n",
    "models/impure.py": "import os\ndef model(dbt, session):\n    return dbt.ref('numbers').limit(len(os.sep))\n",
}


@pytest.fixture
def run_twice(build_once):
    def build(folder):
        space = Space.of(folder, FILES)
        space.publish()
        space.publish()

    return build_once("every_run", build)


def test_the_second_run_builds_all_that_it_cannot_show_to_be_at_rest(run_twice):
    built = run_twice.warehouse.history()[-1].built
    assert sorted(built) == [
        "appends",
        "audited",
        "catches_up",
        "deletes_first",
        "impure",
        "invoked",
        "timed",
    ]


def test_each_table_has_the_rows_that_two_runs_of_dbt_would_give(run_twice):
    expected = {"filtered": 3, "keyed": 3, "appends": 6, "catches_up": 2, "deletes_first": 3, "audit": 2}
    assert {name: run_twice.rows(f"select count(*) from {name}")[0][0] for name in expected} == expected


def test_status_says_why_each_is_stale_and_omits_those_that_have_come_to_rest(run_twice):
    assert status(run_twice.session()).reasons == {
        "appends": "it builds on its own rows, and dbt's next run of it may change them again",
        "audited": "it writes to audit each time",
        "impure": "its Python uses os",
        "invoked": "its Jinja reads invocation_id",
        "timed": "its SQL reads the time of day",
    }
