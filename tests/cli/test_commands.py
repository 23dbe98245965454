import subprocess
import sys

import pytest

from tests.support import SERVING

HEAVY = """
import sys
from orchestration.cli.main import main
try:
    main()
finally:
    print(*sorted({"dagster", "dbt", "pandas", "sqlglot"} & sys.modules.keys()), file=sys.stderr, end="")
"""


@pytest.mark.parametrize(
    "arguments", [["run"], ["status"], ["query", "from freshness"], ["history"], ["--help"]]
)
def test_quick_commands_import_neither_dagster_nor_dbt(published_sample, arguments):
    done = subprocess.run(
        [sys.executable, "-c", HEAVY, *arguments], cwd=published_sample.root, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_query_gives_numbers_as_numbers(published_sample):
    rows = published_sample.weir("query", "--json", "from region_serving").json
    assert {row["region"]: row["avg_m3"] for row in rows} == SERVING
    odd = published_sample.weir(
        "query", "--json", "select 1 as a, 'nan'::double as a, date '2026-07-14' as d, [1.5] as l"
    )
    assert odd.json == [{"a": 1, "a_1": "nan", "d": "2026-07-14", "l": [1.5]}]


def test_control_characters_in_data_are_shown_and_not_obeyed(published_sample):
    assert published_sample.weir("query", "select chr(27) || '[2J' as a").out == "a\n\\x1b[2J\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["delete from freshness"], "cannot be changed"),
        (["from nope"], "show all tables"),
        (["select 1; select 2"], "Give one query"),
        (["select 1", "--candidate"], "no blocked candidate"),
    ],
)
def test_a_bad_query_is_one_message(published_sample, arguments, message):
    assert message in published_sample.weir("query", *arguments, status=2).err
