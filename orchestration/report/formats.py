"""Formats numbers, times, periods and links for pages. Each function is also a filter of the templates."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from orchestration.core import periods
from orchestration.report.rich_text import code_spans, markdown, sql

_LONG_NUMBER = re.compile(r"(?<![\w.,:])[1-9][0-9]{4,29}(?![\w,:-])")


def number(value: float) -> str:
    """Give a count in full, and any other number to about six figures: `12,345`, `1,234.57`, `0.0123457`."""
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def grouped(text: str) -> str:
    """Group the digits of the long numbers in what a check observed: `10652341 to 70048922`."""
    return _LONG_NUMBER.sub(lambda digits: f"{int(digits[0]):,}", text)


def count(value: int, noun: str) -> str:
    """Give a count with its noun, which must have a regular plural: `1 row`, `1,200 rows`."""
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def time(text: str) -> Markup:
    """Give an ISO time as an element that reads `14 Jul 2026, 09:30 UTC`. Its tooltip is the exact time."""
    at = datetime.fromisoformat(text).astimezone(UTC)
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(
        text, f"{at.day} {at:%b %Y, %H:%M} UTC"
    )


def link(*parts: str) -> str:
    """Give the address of a page of the report, such as `#table/orders/amount`."""
    return "#" + "/".join(quote(part, safe="") for part in parts)


FILTERS: dict[str, Callable[..., Any]] = {
    "number": number,
    "grouped": grouped,
    "count": count,
    "time": time,
    "link": link,
    "sql": sql,
    "markdown": markdown,
    "code_spans": code_spans,
    "periods": periods.describe,
}
