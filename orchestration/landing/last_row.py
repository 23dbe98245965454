"""A last row that adds up the others without a word such as Total, as a spreadsheet's AutoSum leaves it."""

import math
import re

from duckdb import DuckDBPyConnection

from orchestration.landing.convert import plain_number
from orchestration.landing.notes import UNCERTAIN_READING, Note
from orchestration.landing.reading import Reading
from orchestration.landing.source import REAL, Ends
from orchestration.landing.totals import KEEP, TOLERANCE


def unlabelled_total(con: DuckDBPyConnection, rows: str, ends: Ends, readings: list[Reading]) -> list[Note]:
    """Warn if each number of the last row is the sum of its column. `readings` are in the order of the cells."""
    numbers = []
    for index, (reading, cell) in enumerate(zip(readings, ends.last, strict=False)):
        if reading.read_as == "number" and (value := _number(cell, reading.mark)):
            above = sum(_number(row[index], reading.mark) for row in ends.first[:-1] if index < len(row))
            # A total is as large as its first parts together, which spares most files another pass.
            if abs(value) < abs(above) * (1 - TOLERANCE):
                return []
            numbers.append(f"try_cast({plain_number(reading)} as double)")
    if not numbers:
        return []
    measures = ", ".join(f"[coalesce(sum({n}), 0), arg_max_null({n}, _row)]" for n in numbers)
    [(count, number, *found)] = con.execute(f"select count(*), max(_row), {measures} from {rows}").fetchall()
    # One row in a few is the sum of two others by chance, so it must then look unlike them too.
    stands_out = any(re.match(r"(?i)\s*(all\b|$)", cell) for cell in ends.last)
    if count < (3 if stands_out else 4) or not all(
        last and math.isclose(last, total - last, rel_tol=TOLERANCE) for total, last in found
    ):
        return []
    said = f"read the last row, {number}, as data, though its numbers are the sums of the rows above"
    return [Note(f"{said} (footer_rows leaves out last rows)", "If it is data", KEEP, UNCERTAIN_READING)]


def _number(cell: str, mark: str) -> float:
    """Read a cell roughly. One that is no number counts as zero."""
    mark = "." if cell.startswith(REAL) else mark
    try:
        value = float(re.sub(rf"[^\d{mark}]", "", cell).replace(",", "."))
    except ValueError:
        return 0
    return -value if re.search(r"^\W*[-−(]|-$", cell) else value
