import pytest

from orchestration.core import periods
from orchestration.errors import UsageError


def test_ranges_cross_years_and_leap_days():
    assert periods.between("2026-11", "2027-02", "month") == ["2026-11", "2026-12", "2027-01", "2027-02"]
    assert len(periods.between("2028-02", "2028-02", "day")) == 29
    assert periods.between("2026-12-31", "2027-01-01", "month") == ["2026-12", "2027-01"]
    assert periods.shift("2027-01", -1) == "2026-12"


def test_sentinel_dates_stay_within_the_calendar():
    assert periods.shift("9999-12", 1) == "9999-12"
    assert periods.between("9999-12", "9999-12", "day")[-1] == "9999-12-31"
    assert periods.shift("0001-01-01", -5) == "0001-01-01"


def test_what_is_described_can_be_typed_again():
    text = periods.describe(["2026-12", "2026-03", "2027-01"], ",")
    assert text == "2026-03,2026-12..2027-01"
    assert periods.parse(text) == [("2026-03", "2026-03"), ("2026-12", "2027-01")]


@pytest.mark.parametrize(
    "text", ["2026-13", "2026-7", "July", "", "2026-02-30", "2026-01..", "a..b..c", "0000-01"]
)
def test_a_malformed_period_is_refused(text):
    with pytest.raises(UsageError, match="is not a period"):
        periods.parse(text)


def test_a_reversed_range_is_refused_with_the_right_one():
    with pytest.raises(UsageError, match=r"reversed(.|\n)*2026-01\.\.2026-06"):
        periods.parse("2026-06..2026-01")
