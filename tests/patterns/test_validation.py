import numpy as np
import pytest

from orchestration.errors import WeirError
from tests.transforms.support import steps, values


def passing(op, given, types=None):
    return values(steps([op], [{"x": x} for x in given], types).rows, "x")


def test_a_regex_must_match_the_whole_value_unless_partial():
    given = ["a", "ab", "b", "a\n", "cb", None]
    assert passing({"validate_regex": {"field": "x", "pattern": "a|b"}}, given) == ["a", "b", None]
    strict = {"field": "x", "pattern": "(?i)B", "partial": True, "allow_null": False}
    assert passing({"validate_regex": strict}, given) == ["ab", "b", "cb"]
    assert passing({"validate_regex": {"field": "x", "pattern": r"\d{2}"}}, [1, 22]) == [22]


def test_an_enum_compares_in_the_columns_type():
    assert passing({"validate_enum": {"field": "x", "values": ["1", 2]}}, [1.0, 2.0, 2.5]) == [1, 2]
    assert passing({"validate_enum": {"field": "x", "values": [1, "it's"]}}, ["1", "01", "it's"]) == [
        "it's",
        "1",
    ]
    loose = {"field": "x", "values": ["Open"], "case_sensitive": False}
    assert passing({"validate_enum": loose}, ["OPEN", "shut"]) == ["OPEN"]


def test_a_row_lists_every_validation_that_it_failed_and_a_warning_keeps_it():
    ops = [
        {"validate_regex": {"field": "code", "pattern": "[A-Z]+"}},
        {"validate_enum": {"field": "code", "values": ["A", "B"], "name": "known_code"}},
        {"validate_enum": {"field": "code", "values": ["A"], "severity": "warn"}},
    ]
    outcome = steps(ops, [{"code": "A"}, {"code": "B"}, {"code": "c"}])
    assert values(outcome.rows, "code") == ["A", "B"]
    assert values(outcome.quarantined, "_failed_rules") == [["code_regex", "known_code"]]
    assert "B" in values(outcome.warned, "code")


def scores(method, x):
    if method == "zscore":
        return (x - x.mean()) / x.std(ddof=1)
    if method == "mad":
        return (x - np.median(x)) / (1.4826 * np.median(abs(x - np.median(x))))
    low, high = np.quantile(x, [0.25, 0.75])
    return (x - x.clip(low, high)) / (high - low)


@pytest.mark.parametrize(("method", "threshold"), [("zscore", 3), ("mad", 3.5), ("iqr", 1.5)])
def test_anomaly_scores_agree_with_numpy_in_each_group(method, threshold):
    random = np.random.default_rng(1)
    groups = {"a": np.append(random.normal(10, 1, 30), 40), None: np.append(random.normal(40, 2, 41), 10)}
    rows = [{"g": group, "x": x} for group, given in groups.items() for x in [*given.tolist(), None]]
    params = {"field": "x", "method": method, "partition_by": "g", "score": "score"}
    found = {(row["g"], row["x"]): row for row in steps([{"flag_anomalies": params}], rows).rows}
    for group, given in groups.items():
        expected = scores(method, given)
        assert [found[group, x]["score"] for x in given] == pytest.approx(expected, abs=1e-5)
        assert [found[group, x]["is_anomaly"] for x in given] == list(abs(expected) > threshold)
        assert (found[group, given[-1]]["is_anomaly"], found[group, None]["is_anomaly"]) == (True, None)


@pytest.mark.parametrize("method", ["zscore", "mad", "iqr"])
def test_anomalies_in_constant_small_and_infinite_groups(method):
    groups = {"same": [0.1] * 7, "spike": [0.1] * 20 + [9], "small": [1, 1000], "inf": [1, 2, 3, 4, 5, "inf"]}
    rows = [{"g": group, "x": str(x)} for group, given in groups.items() for x in given]
    op = {"flag_anomalies": {"field": "x", "method": method, "partition_by": "g"}}
    found = steps([op], rows, {"x": "DOUBLE"}).rows
    assert values([row for row in found if row["is_anomaly"]], "g") == ["inf", "spike"]
    assert values([row for row in found if row["is_anomaly"] is None], "g") == ["small", "small"]


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ({"validate_regex": {"field": "x", "pattern": "(?=a)"}}, "no lookaround"),
        ({"validate_regex": {"field": "x", "pattern": "a)(b"}}, "is not valid"),
        ({"validate_enum": {"field": "x", "values": ["one"]}}, "'one' is not a value of the type BIGINT"),
        ({"flag_anomalies": {"field": "ok"}}, "needs a number"),
    ],
)
def test_a_mistake_is_refused_when_compiled(op, message):
    with pytest.raises(WeirError, match=message):
        steps([op], [{"x": 1, "ok": True}])
