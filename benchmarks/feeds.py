"""Daily feeds for the drift check to be tried on, and the faults that it should notice in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa

from orchestration.sql import ident


@dataclass(frozen=True)
class Roles:
    """The columns that faults act on. Where there are several, each faulty day takes the next."""

    measures: list[str]
    texts: list[str]
    group: str
    swaps: list[tuple[str, str]]


FLIGHTS = Roles(
    ["distance", "air_time", "dep_delay", "arr_delay"],
    ["carrier", "origin", "dest", "tailnum"],
    "origin",
    [("origin", "dest"), ("air_time", "distance"), ("dep_time", "arr_time"), ("dep_delay", "arr_delay")],
)
WHOLESALE = Roles(
    ["price", "quantity"], ["country", "product"], "country", [("price", "quantity"), ("product", "sku")]
)


def faults(roles: Roles, turn: int, rows: str, earlier: str) -> Iterator[tuple[str, str]]:
    """Give each fault as a query. `rows` are a day's, and `earlier` those of another day. Both have a column `day`."""

    def pick(options: list) -> str:
        return options[turn % len(options)]

    def changed(column: str, to: str, share: float = 1) -> str:
        value = f"if({_among(share)}, {to.replace('@', ident(column))}, {ident(column)})"
        return f"select * replace ({value} as {ident(column)}) from {rows} as t"

    measure, text, (one, other) = pick(roles.measures), pick(roles.texts), map(ident, pick(roles.swaps))
    group = ident(roles.group)
    yield "70% of rows lost", f"from {rows} as t where {_among(0.3)}"
    yield "sent twice", f"from {rows} union all from {rows}"
    yield (
        "an earlier day sent again",
        f"select * replace ((select max(day) from {rows}) as day) from {earlier}",
    )
    yield "a large group missing", f"from {rows} where {group} != (select mode({group}) from {rows})"
    yield "a unit changed", changed(measure, pick(["@ * 100", "@ * 1000", "@ * 10"]))
    yield "a unit changed in a fifth", changed(measure, "@ * 100", 0.2)
    yield "signs flipped", changed(measure, "-@")
    yield "zeros in a third", changed(measure, "0", 1 / 3)
    yield "NULLs in a third", changed(measure, "null", 1 / 3)
    yield "letter case changed", changed(text, "if(@ = upper(@), lower(@), upper(@))")
    yield "padded", changed(text, "@ || '  '")
    yield "two columns swapped", f"select * replace ({one} as {other}, {other} as {one}) from {rows}"
    yield "a column lost", changed(pick([*roles.measures, *roles.texts]), "null")
    yield "a new column", f"select *, 'x' as added from {rows}"


def _among(share: float) -> str:
    return f"hash(t) % 1000 < {round(1000 * share)}"


def wholesale(days: int = 365, seed: int = 0) -> pa.Table:
    """Make up invoice lines that are hard to learn.

    Volume swings severalfold, grows, and has a weekly pattern with no Saturdays. Lines come in invoices of very
    unequal size, which share a country, a customer (often NULL), a scale of quantity and a sign.
    """
    random, invoices = np.random.default_rng(seed), []
    prices = np.round(random.lognormal(0.8, 0.9, 3000), 2)
    for number in range(days):
        day = date(2025, 1, 6) + timedelta(days=number)
        rate = 70 * (1, 1.1, 1, 1.2, 0.9, 0, 0.6)[day.weekday()] * 1.002**number * random.lognormal(0, 0.22)
        invoices += [datetime(day.year, day.month, day.day, 8)] * random.poisson(rate)
    count = len(invoices)
    is_retail, is_return = random.random(count) < 0.04, random.random(count) < 0.12
    typical = np.where(is_return, 1.5, np.where(is_retail, 70, 12))
    lines = np.ceil(typical * random.lognormal(0, 0.95, count)).clip(1, 900).astype(int)
    countries = random.choice(["Norway", "Sweden", "Denmark", "USA"], count, p=[0.89, 0.05, 0.04, 0.02])
    at = np.array(invoices, "datetime64[s]") + random.integers(0, 10 * 3600, count)
    each = np.repeat(np.arange(count), lines)
    product = (random.random(len(each)) ** 2 * len(prices)).astype(int)
    scale = np.where(is_retail, 1.2, random.lognormal(1.5, 0.8, count))[each]
    quantity = np.ceil(scale * random.lognormal(0, 0.8, len(each))) * np.where(is_return, -1, 1)[each]
    price = prices[product] * np.where(is_retail, 2, 1)[each] * (random.random(len(each)) > 0.005)
    columns = {
        "day": at[each].astype("datetime64[D]"),
        "invoice": 500_000 + each,
        "sold_at": at[each],
        "customer": pa.array(random.integers(12_000, 18_000, count)[each], mask=is_retail[each]),
        "country": countries[each],
        "sku": np.char.add("S", (10_000 + product).astype(str)),
        "product": np.char.add("Boxed item no. ", product.astype(str)),
        "quantity": quantity,
        "price": price,
    }
    return pa.table(columns)
