"""First builds of a small CSV feed, and of the same with ten times the days, the files or the columns."""

import json
import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import yaml

from benchmarks.builds import Builds, install, say
from benchmarks.contenders import BIN, WEIR, run
from benchmarks.figures import Figure, Ratio
from benchmarks.timing import BenchmarkError, Timing, typical

_LIMIT = 2.5
_FIRST_DAY = date(2023, 1, 1)
_SHOPS = ("east", "west", "north", "south", "central")
_MODELS = {
    "orders": "select * exclude (_file, _row) from {{ source('landing', 'orders') }} where amount is not null",
    "shop_days": "select day, shop, sum(amount) as amount from {{ ref('orders') }} group by day, shop",
    "shops": "select shop, sum(amount) as amount from {{ ref('shop_days') }} group by shop",
}


@dataclass(frozen=True)
class Feed:
    days: int
    files: int
    rows_a_file: int
    columns: int = 4
    grain: str = "month"


_DAILY, _SCATTERED, _WIDE = Feed(110, 110, 100, grain="day"), Feed(365, 500, 20), Feed(365, 12, 1000, 30)
FEEDS = {
    "days": (_DAILY, replace(_DAILY, days=1095, files=1095)),
    "files": (_SCATTERED, replace(_SCATTERED, files=5000)),
    "columns": (_WIDE, replace(_WIDE, columns=300)),
}


def tenfold(builds: Builds, what: str) -> Iterator[Figure]:
    install(WEIR)
    timings: dict[Feed, list[Timing]] = {feed: [] for feed in FEEDS[what]}
    for _ in range(builds.repeat):
        for feed, times in timings.items():
            times.append(_first_build(builds.scratch / what, feed))
            say(f"{getattr(feed, what):,} {what}: {times[-1].cpu:.2f} s of CPU")
    (small, few), (large, many) = timings.items()
    case, smaller = f"Ten times the {what}, first full build", f"{getattr(small, what):,} {what}"
    growth = Ratio(typical(many).cpu / typical(few).cpu, f"the CPU time of {smaller}", _LIMIT)
    yield Figure(case, f"{getattr(large, what):,} {what}", many, [growth])
    yield Figure(case, smaller, few)


def _first_build(folder: Path, feed: Feed) -> Timing:
    expected = write_workspace(folder, feed)
    timing = run([BIN / "weir", "run"], folder)
    rows = json.loads(run([BIN / "weir", "query", "from shops", "--json"], folder).output)
    found = {row["shop"]: int(row["amount"]) for row in rows}
    if found != expected or "Dagster could not record" in timing.output:
        raise BenchmarkError(f"weir gave {found}, and the files hold {expected}:\n{timing.output}")
    shutil.rmtree(folder)
    return timing


def write_workspace(folder: Path, feed: Feed) -> dict[str, int]:
    """Write a project and its landing files, and return each shop's total."""
    (folder / "models").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: feed\nprofile: feed\nmodels: {+materialized: table}\n")
    (folder / "profiles.yml").write_text("feed: {target: dev, outputs: {dev: {type: duckdb}}}\n")
    for name, query in _MODELS.items():
        (folder / "models" / f"{name}.sql").write_text(query + "\n")
    period = {"period": "day", "grain": feed.grain}
    periodic = {"config": {"meta": {"weir": period}}}
    source = {"name": "orders", "config": {"meta": {"weir": period | {"key": ["order_id"]}}}}
    tested = [{"name": "order_id", "data_tests": ["unique", "not_null"]}]
    properties = {
        "sources": [{"name": "landing", "tables": [source]}],
        "models": [{"name": "orders", **periodic, "columns": tested}, {"name": "shop_days", **periodic}],
    }
    (folder / "models" / "feed.yml").write_text(yaml.safe_dump(json.loads(json.dumps(properties))))
    return _write_files(folder / "landing" / "orders", feed)


def _write_files(folder: Path, feed: Feed) -> dict[str, int]:
    """The columns after the first four are whole numbers, fractions and words in turn."""
    folder.mkdir(parents=True)
    draw, totals = random.Random(0), dict.fromkeys(_SHOPS, 0)
    kinds = (lambda: draw.randrange(1000), lambda: f"{draw.uniform(0, 99):.2f}", lambda: draw.choice(_SHOPS))
    more = {f"extra_{index}": kinds[index % len(kinds)] for index in range(feed.columns - 4)}
    for file in range(feed.files):
        day = _FIRST_DAY + timedelta(days=file * feed.days // feed.files)
        lines = [",".join(["order_id", "day", "shop", "amount", *more])]
        for row in range(feed.rows_a_file):
            shop, amount = draw.choice(_SHOPS), draw.randrange(1, 500)
            totals[shop] += amount
            cells = [file * feed.rows_a_file + row, day, shop, amount, *(value() for value in more.values())]
            lines.append(",".join(map(str, cells)))
        (folder / f"{day}-{file:04}.csv").write_text("\n".join(lines) + "\n")
    return totals
