from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pytest

from orchestration.errors import WeirError
from orchestration.transforms.library.units import UNITS
from tests.transforms.support import steps, values

RATES = [
    {"rate_date": "2026-07-03", "currency": "USD", "rate": 1.25},
    {"rate_date": "2026-07-03", "currency": "GBP", "rate": 0.5},
    {"rate_date": "2026-07-06", "currency": "USD", "rate": 2.0},
    {"rate_date": "2026-07-06", "currency": "GBP", "rate": None},
]


@pytest.mark.parametrize(
    ("amount", "unit", "to", "expected"),
    [
        (1, "mi", "km", 1.609344),
        (1, "acre", "m²", 4046.8564224),
        (1, "gal_us", "l", 3.785411784),
        (1, "gal_uk", "Litres", 4.54609),
        (16, "oz", "g", 453.59237),
        (1, "atm", "psi", 14.69594877551345),
        (1, "kWh", "MJ", 3.6),
        (1, "MW", "mW", 1e9),
        (10, "kn", "km/h", 18.52),
        (1, "L/s", "m3/d", 86.4),
        (0, "K", "°F", -459.67),
        (37, "Celsius", "F", 98.6),
        (1, "GiB", "MB", 1073.741824),
    ],
)
def test_units_have_their_defined_values(amount, unit, to, expected):
    outcome = steps([{"convert_unit": {"field": "x", "from": unit, "to": to}}], [{"x": amount}])
    assert values(outcome.rows, "x") == [pytest.approx(expected, rel=1e-14)]


def test_no_spelling_names_two_units():
    spellings = [spelling for unit in UNITS for spelling in {*unit.symbols, *unit.names}]
    assert len(spellings) == len(set(spellings))


def test_a_row_in_an_unlike_or_unknown_unit_is_quarantined_with_its_value():
    given = [(" L ", "500"), ("kg", "5"), ("?", "6"), (None, "7"), (None, None), ("L", "ten")]
    op = {"convert_unit": {"field": "x", "from_column": "u", "to": "m3"}}
    outcome = steps([op], [{"u": unit, "x": x} for unit, x in given])
    assert values(outcome.rows, "x") == [0.5, None]
    assert values(outcome.quarantined, "_invalid_values") == ["x: 5 kg", "x: 6 ?", "x: 7", "x: ten"]


def convert(rows, rates=RATES, types=None, **params):
    params = {
        "field": "x",
        "from_column": "c",
        "to": "EUR",
        "date": "d",
        "rates": "fx",
        "output": "y",
    } | params
    given = [{"d": day, "c": currency, "x": amount} for day, currency, amount in rows]
    return steps([{"convert_currency": params}], given, types, fx=rates)


def test_the_rate_is_the_latest_on_or_before_the_rows_date():
    days = ["2026-07-03", "2026-07-05", "2026-07-06", "2026-07-06 01:00+02:00", "2026-07-13"]
    outcome = convert([(day, "usd", 10) for day in days], types={"d": "TIMESTAMPTZ"}, rate_output="used")
    assert values(outcome.rows, "d", "y", "used") == [
        ("2026-07-03T00:00:00+00:00", 8, 0.8),
        ("2026-07-05T00:00:00+00:00", 8, 0.8),
        ("2026-07-05T23:00:00+00:00", 8, 0.8),
        ("2026-07-06T00:00:00+00:00", 5, 0.5),
        ("2026-07-13T00:00:00+00:00", 5, 0.5),
    ]


def test_a_missing_rate_is_never_one():
    too_early, too_old, unknown = ("2026-07-02", "USD", 1), ("2026-07-14", "USD", 1), ("2026-07-06", "CHF", 1)
    rows = [too_early, too_old, unknown, (None, "USD", 1), ("2026-07-06", None, 1)]
    outcome = convert(rows)
    assert (outcome.rows, outcome.failed_rules) == ([], {"x_rate": 5})
    kept = convert(rows, severity="warn")
    assert (values(kept.rows, "y"), len(kept.warned)) == ([None] * 5, 5)
    assert convert([("2026-07-06", "EUR", 1)], to="CHF").failed_rules == {"x_rate": 1}
    types = {"fx.rate_date": "DATE", "fx.currency": "VARCHAR", "fx.rate": "DOUBLE"}
    assert convert([("2026-07-06", "USD", 1)], [], types).failed_rules == {"x_rate": 1}


def test_cross_rates_go_through_the_base():
    rows = [
        ("2026-07-06", "USD", 8),
        ("2026-07-06", "EUR", 8),
        ("2020-01-01", "GBP", 8),
        ("2020-01-01", "USD", None),
    ]
    outcome = convert(rows, to="gbp")
    assert values(outcome.rows, "c", "y") == [("EUR", 4), ("GBP", 8), ("USD", 2), ("USD", None)]
    fixed = convert([("2026-07-03", None, 10)], from_column=None, to="USD", **{"from": "GBP"})
    assert values(fixed.rows, "y") == [25]


def test_half_a_cent_is_rounded_away_from_zero():
    outcome = convert([("2026-07-06", "USD", x) for x in (5.35, -5.35, 2.01)], decimals=2)
    assert values(outcome.rows, "y") == [-2.68, 1.01, 2.68]


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ([*RATES, RATES[0] | {"rate": 1.3}], "different rates for currency = USD, day = 2026-07-03"),
        ([RATES[0] | {"rate": 0}], "not a positive rate"),
        ([RATES[0] | {"rate": "1,25"}], "rate = 1,25"),
        ([RATES[0] | {"base_currency": "GBP"}], "for one EUR.*base_currency = GBP"),
    ],
)
def test_faulty_rates_stop_the_run(rates, message):
    with pytest.raises(duckdb.Error, match=message):
        convert([("2026-07-03", "USD", 1)], rates)


def test_a_repeated_rate_does_not_repeat_a_row():
    assert values(convert([("2026-07-03", "USD", 5)], RATES * 2).rows, "y") == [4]


CHANGES = {
    "Europe/Paris": ["2026-03-29", "2026-10-25"],
    "America/New_York": ["2026-03-08", "2026-11-01"],
    "Australia/Lord_Howe": ["2026-04-05", "2026-10-04"],
    "America/Sao_Paulo": ["2018-02-18", "2018-11-04"],
    "Pacific/Apia": ["2011-12-30"],
}
AROUND_CHANGES = [
    (zone, datetime.fromisoformat(day) + timedelta(minutes=15 * quarter))
    for zone, days in CHANGES.items()
    for day in days
    for quarter in range(-100, 200)
]


def in_utc(zone, time, fold):
    return time.replace(tzinfo=ZoneInfo(zone), fold=fold).astimezone(UTC).replace(tzinfo=None)


def to_utc(**params):
    op = {"convert_timezone": {"field": "t", "from_column": "z", "to": "UTC", "output": "utc"} | params}
    return steps(
        [op], [{"z": zone, "t": time.isoformat()} for zone, time in AROUND_CHANGES], {"t": "TIMESTAMP"}
    )


@pytest.mark.parametrize(("ambiguous", "choose"), [("earlier", lambda first, _: first), ("later", max)])
def test_times_around_changes_of_the_clocks_agree_with_zoneinfo(ambiguous, choose):
    expected = [
        (zone, time.isoformat(), choose(in_utc(zone, time, 0), in_utc(zone, time, 1)).isoformat())
        for zone, time in AROUND_CHANGES
    ]
    outcome = to_utc(ambiguous=ambiguous, nonexistent="shift_forward")
    assert values(outcome.rows, "z", "t", "utc") == sorted(expected, key=repr)


def test_skipped_and_repeated_times_are_quarantined_by_default():
    expected = [
        (
            zone,
            time.isoformat(),
            ["t_unambiguous" if in_utc(zone, time, 0) < in_utc(zone, time, 1) else "t_exists"],
        )
        for zone, time in AROUND_CHANGES
        if in_utc(zone, time, 0) != in_utc(zone, time, 1)
    ]
    assert len(expected) == 8 + 8 + 4 + 8 + 96
    assert values(to_utc().quarantined, "z", "t", "_failed_rules") == sorted(expected, key=repr)


@pytest.mark.parametrize("type_", ["VARCHAR", "TIMESTAMPTZ", "TIMESTAMP"])
def test_utc_to_local_across_the_end_of_summer_time(type_):
    rows = [{"t": f"2026-10-25T0{hour}:30:00Z"} for hour in range(3)]
    outcome = steps([{"convert_timezone": {"field": "t", "to": "europe/paris"}}], rows, {"t": type_})
    assert values(outcome.rows, "t") == ["2026-10-25T02:30:00", "2026-10-25T02:30:00", "2026-10-25T03:30:00"]


def test_a_row_without_a_proper_zone_is_not_guessed_at():
    op = {"convert_timezone": {"field": "t", "from_column": "z", "to": "UTC"}}
    outcome = steps([op], [{"t": "2026-01-01 12:00:00", "z": zone} for zone in ("IST", None, "Asia/Kolkata")])
    assert (values(outcome.rows, "t"), outcome.failed_rules) == (["2026-01-01T06:30:00"], {"t_zone": 2})
    with pytest.raises(duckdb.Error, match="Asia/Kolkatta"):
        steps([op], [{"t": "2026-01-01 12:00:00", "z": "Asia/Kolkatta"}])


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (
            {"convert_unit": {"field": "x", "from": "kg", "to": "m"}},
            "'kg' measures mass and 'm' measures length",
        ),
        ({"convert_unit": {"field": "x", "from": "kW", "to": "kWh"}}, "measures power"),
        ({"convert_unit": {"field": "x", "from": "gallons", "to": "L"}}, "gal_us or gal_uk"),
        ({"convert_unit": {"field": "x", "from": "Km", "to": "m"}}, "Did you mean 'km'"),
        ({"convert_unit": {"field": "x", "to": "m"}}, "either `from` or `from_column`"),
        ({"convert_timezone": {"field": "t", "to": "Paris"}}, "Did you mean 'Europe/Paris'"),
        ({"convert_timezone": {"field": "t", "to": "EST"}}, "an area and a city"),
        ({"convert_timezone": {"field": "x", "to": "UTC"}}, "no time of day"),
    ],
)
def test_a_mistake_is_refused_when_compiled(op, message):
    with pytest.raises(WeirError, match=message):
        steps([op], [{"x": 1, "t": "2026-01-01 00:00:00"}])
