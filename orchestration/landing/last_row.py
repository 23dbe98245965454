"""A last row that adds up the others without a word such as Total, as AutoSum or SQL's ROLLUP leaves it."""

import math
import re
from functools import lru_cache

from duckdb import DuckDBPyConnection

from orchestration.landing.convert import plain_number
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.reading import Reading
from orchestration.landing.source import LAST_ROWS, REAL, Ends
from orchestration.landing.totals import KEEP, is_close
from orchestration.sql.type_names import family


def unlabelled_total(con: DuckDBPyConnection, rows: str, ends: Ends, readings: list[Reading]) -> list[Note]:
    """Warn if the last row with numbers holds sums of their columns. `readings` are in the order of the cells."""
    numbers = [(index, reading) for index, reading in enumerate(readings) if reading.read_as == "number"]

    def figures(at: int) -> list[float]:
        return [_number(ends[at][i], reading.mark) if i < len(ends[at]) else 0 for i, reading in numbers]

    at = next((at for at in reversed(range(len(ends))[-LAST_ROWS:]) if any(figures(at))), 0)
    if not at:
        return []
    columns = [
        (reading, value, [part for part in parts if part])
        for (_, reading), *parts, value in zip(numbers, *map(figures, range(at + 1)), strict=True)
        if value and math.isfinite(value)
    ]
    # Few columns pass this, which spares most files another pass.
    large = [(reading, value, parts) for reading, value, parts in columns if _may_total(value, parts)]
    if not large:
        return []
    measures = ", ".join(
        f"[sum({n}), arg_max({n}, _row), count({n}) - 1, max(_row) filter ({n} is not null)]"
        for n in (f"nullif({_as_double(reading)}, 0)" for reading, _, _ in large)
    )
    [(count, *found)] = con.execute(f"select count(*), {measures} from {rows}").fetchall()
    sums = [(parts, row) for total, last, parts, row in found if last and is_close(last, total - last)]
    # One row in a few is the sum of others by chance, so it must then look unlike them too.
    stands_out = any(re.match(r"(?i)\s*(all\b|$)", cell) for cell in ends[at])
    if len(sums) == len(columns):
        is_total = count - (len(ends) - 1 - at) >= (3 if stands_out else 4)
    else:
        rest_are_averages = all(
            _may_total(value, parts) or min(parts) <= value <= max(parts) for _, value, parts in columns
        )
        is_total = (stands_out or rest_are_averages) and any(parts >= 3 for parts, _ in sums)
    if not is_total:
        return []
    said = (
        f"read row {sums[0][1]:.0f}, the last with numbers, as data, though it holds sums of the rows above"
    )
    return [Note(f"{said} (footer_rows leaves out last rows)", "If it is data", KEEP, UNCERTAIN_READING)]


def _may_total(value: float, parts: list[float]) -> bool:
    """Whether a number could be the sum of a column, given some or all of its other values."""
    total = sum(parts)
    return is_close(value, total) or abs(value) > max(map(abs, [total, *parts]))


def _as_double(reading: Reading) -> str:
    is_number = family(reading.column.type) == "number"
    return f"try_cast({reading.column.sql if is_number else plain_number(reading)} as double)"


@lru_cache(maxsize=4096)
def _number(cell: str, mark: str) -> float:
    """Read a cell roughly. One that is no number counts as zero."""
    try:
        if cell.startswith(REAL):
            return float(cell[1:])
        value = float(re.sub(rf"[^\w{mark}]", "", cell).replace(",", "."))
    except ValueError:
        return 0
    return -value if re.search(r"^\W*[-−(]|-$", cell) else value
