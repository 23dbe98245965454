"""What the API withholds, beyond the error of a run."""

import json

from orchestration.runs.result import RunResult
from orchestration.server.masking import Masking
from tests.server.support import SECRET

FAILURE = f"other could not be built: Conversion Error: Could not convert string '{SECRET}'"


def log_of(space, *lines):
    shown = Masking(space.workspace).log({"lines": [{"level": a, "message": b} for a, b in lines]})
    return [line["message"] for line in shown["lines"]]


def test_a_log_is_masked_whichever_table_of_the_run_quotes_a_value(published_shop):
    assert log_of(published_shop, ("info", "Building: a"), ("error", FAILURE)) == [
        "Building: a",
        "other could not be built: Conversion Error: ***",
    ]
    *kept, last = log_of(published_shop, ("info", "Building a"), ("info", "Running b"), ("info", SECRET))
    assert kept == ["Building a", "Running b"] and "withheld" in last


def test_a_project_with_nothing_restricted_has_its_whole_log(published_shop, tmp_path):
    space = published_shop.copy(tmp_path / "shop")
    (space.root / "seeds/orders.yml").unlink()
    assert log_of(space, ("info", "Running b"), ("error", FAILURE)) == ["Running b", FAILURE]


def test_a_notice_does_not_quote_the_engine(published_shop):
    notices = [f"The edits cannot be built, so their effect is not told from the data's: {FAILURE}", "a: 'b'"]
    shown = Masking(published_shop.workspace).result(RunResult("published", "a", notices=notices))
    assert SECRET not in json.dumps(shown) and shown["notices"][1] == "a: 'b'"
