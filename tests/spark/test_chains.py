"""Seeded chains of ops give the same rows on Spark as on DuckDB."""

import random

import pytest

from tests.spark.comparing import assert_same
from tests.transforms.compiler.test_against_pandas import REFERENCE, numbers, random_chain, texts

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]

ZONES = ["Europe/Paris", "Asia/Kolkata", "America/St_Johns", "Australia/Lord_Howe"]
PATTERNS = [r"^\w+$", r"\s", "(?i)^ ?AB", r"[^\d,]{2}", "'.$", r"\bb\b", "^$"]
MOMENT = "timestamp '2026-03-29 00:30:00' + {a} % 5000 * interval 25 minute"
KINDS = {
    "nulls": ["greatest({a}, {b})", "concat({s}, {a})", "{s} || {t}", "nullif({a}, {b})", "{a} in ({b}, 1)"],
    "division": ["(-7 * {a}) // nullif({b}, 0)", "{a} / {b}", "({a} - 5) % nullif({b} + 1, 0)"],
    "rounding": [
        "round({a} / 2)",
        "round({a} * 1.005::double, 2)",
        "cast({a} / 2 as int)",
        "round({a} * -1.25, 1)",
        "cast({a} * 0.5 as int)",
    ],
    "zones": [
        f"({MOMENT}) at time zone 'UTC' at time zone '{{zone}}'",
        f"date_trunc('day', ({MOMENT})::timestamptz)::varchar",
        f"try_cast(strftime({MOMENT}, '%Y-%m-%d %H:%M:%S') || '-03:30' as timestamptz)",
    ],
    "regex": [
        "regexp_matches({s}, '{pattern}')",
        "regexp_extract({s}, '{pattern}')",
        "regexp_replace({s}, '{pattern}', '$0')",
    ],
}


def chain(seed):
    """A chain of the pandas test, then a step of each kind on which the engines differ, and rules on two."""
    rng = random.Random(seed)
    frame = None
    while frame is None or not (texts(frame) and numbers(frame) and len(frame)):
        rows, ops, frame = random_chain(rng)

    def written(template):
        picks = {name: rng.choice(numbers(frame)) for name in "ab"}
        picks |= {name: rng.choice(texts(frame)) for name in "st"}
        return template.format(
            **picks, zone=rng.choice(ZONES), pattern=rng.choice(PATTERNS).replace("'", "''")
        )

    ops += [
        {"derive": {"field": kind, "sql": written(rng.choice(choices))}} for kind, choices in KINDS.items()
    ]
    rules = [
        {"name": kind, "sql": f'"{kind}" is not null', "severity": rng.choice(["error", "warning"])}
        for kind in rng.sample(list(KINDS), 2)
    ]
    return rows, {"transformations": ops, "quality": {"row_rules": rules}}


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.extended] * (seed >= 8)) for seed in range(60)]
)
def test_a_random_chain(seed, tmp_path):
    rows, spec = chain(seed)
    result = assert_same(tmp_path, spec, rows, reference=REFERENCE)
    assert result.rows_accepted + result.rows_quarantined > 0
