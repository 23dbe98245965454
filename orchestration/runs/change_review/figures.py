"""Writes a review's numbers and values. Two that differ are never written alike."""

import math
from decimal import Decimal

from orchestration.runs.change_review.profile import EXACT
from orchestration.runs.change_review.results import ColumnDiff, RowChanges, Sum

ARROW = " -> "
_FLOAT_DIGITS = 12
"""A sum of floats depends on the order of its terms, beyond about this many digits."""
_ROUNDING = 1e-12
_LONGEST_VALUE = 60


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def amount(value: Sum) -> str:
    """Write an integer or a decimal in full, less its trailing zeros."""
    if isinstance(value, float):
        return f"{value:.{_FLOAT_DIGITS}g}"
    if isinstance(value, Decimal):
        return f"{value.normalize(EXACT):f}"
    return "" if value is None else str(value)


def moved(before: str, after: str) -> str:
    """Write both sides, or the one that there is."""
    return f"{before}{ARROW}{after}" if before and after and before != after else after or before


def difference(before: Sum, after: Sum) -> str:
    """Write how far a number moved: `+334.4 (+20%)`. It is empty where that cannot be said."""
    if before is None or after is None or isinstance(before, str) or isinstance(after, str):
        return ""
    if not (math.isfinite(before) and math.isfinite(after)):
        return ""
    old, new = Decimal(amount(before)), Decimal(amount(after))
    if not (change := EXACT.subtract(new, old)):
        return "0"
    text = f"{'+' * (change > 0)}{amount(float(change) if isinstance(after, float) else change)}"
    return f"{text} ({percent(float(change) / abs(float(old)))})" if old else text


def percent(share: float) -> str:
    return f"{share * 100:+.0f}%" if 10 <= abs(share) < 1e9 else f"{share * 100:+.3g}%"


def null_share(column: ColumnDiff) -> str:
    """Write the share of NULLs, with the digits that tell the two sides apart, and apart from none and all."""
    shares = (column.null_share_before, column.null_share_after)
    if not any(shares):
        return ""
    values = {0.0, 1.0, *filter(None, shares)}
    digits = next((n for n in range(3, 17) if len({f"{v * 100:.{n}g}" for v in values}) == len(values)), 17)
    return moved(*("" if share is None else f"{share * 100:.{digits}g}%" for share in shares))


def each_row(column: ColumnDiff) -> str:
    """Write how far the changed rows moved: `+20%`, or `-3% to +8%`."""
    if not column.relative_change:
        return ""
    if is_rounding(column):
        return "last digits only"
    return " to ".join(dict.fromkeys(map(percent, column.relative_change)))


def is_rounding(column: ColumnDiff) -> bool:
    """Whether its floats differ by no more than adding them in another order makes them."""
    is_float = isinstance(column.sum_after, float)
    return (
        is_float and bool(column.relative_change) and max(map(abs, column.relative_change or ())) < _ROUNDING
    )


def row_counts(rows: RowChanges) -> str:
    counts = ((getattr(rows, kind), kind) for kind in ("added", "removed", "changed"))
    return ", ".join(f"{number} {kind}" for number, kind in counts if number) or "none changed"


def value(given: object) -> str:
    return shortened(_text(given))


def value_pair(before: object, after: object) -> tuple[str, str]:
    """Write two values that differ. Long ones are cut to the place where they do."""
    old, new = _text(before), _text(after)
    if old == new and type(before) is not type(after):
        old, new = (repr(side) if isinstance(side, str) else _text(side) for side in (before, after))
    alike = next(
        (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = alike - _LONGEST_VALUE // 3
    if max(len(old), len(new)) > _LONGEST_VALUE and start > 0:
        old, new = f"...{old[start:]}", f"...{new[start:]}"
    return shortened(old), shortened(new)


def _text(given: object) -> str:
    if isinstance(given, str):
        return repr(given) if given in ("", "NULL") or given != given.strip() else given
    return "NULL" if given is None else f"{given:f}" if isinstance(given, Decimal) else str(given)


def shortened(text: str, longest: int = _LONGEST_VALUE) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."
