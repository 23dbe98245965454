"""The digits of an undeclared column's numbers, which decide whether a DOUBLE can hold them unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from orchestration.landing.shapes import INTEGER

SAFE_LENGTH = 15
"""A DOUBLE holds every number that is written in this many characters."""
_PRINTED_DOUBLES = 10
"""So many long numbers that are all a DOUBLE's own digits were printed from one, and not so by chance."""
_MOST_DIGITS = 38


@dataclass(frozen=True)
class Digits:
    whole: int = 0
    """The most digits before the point."""
    scale: int = 0
    """The most digits after it."""
    has_one_scale: bool = True
    is_padded: bool = False
    """Some fraction ends in a zero, as in 4000.10."""
    fits_double: bool = True
    beyond_bigint: bool = False

    @property
    def exact_type(self) -> str | None:
        """The DECIMAL that holds every value, if there is one."""
        return f"DECIMAL({_MOST_DIGITS},{self.scale})" if self.whole + self.scale <= _MOST_DIGITS else None

    @property
    def may_merge(self) -> bool:
        """Whether two fractions could be written differently and be the same number."""
        return self.is_padded and not self.has_one_scale

    @property
    def is_plain(self) -> bool:
        """Whether further numbers that fit `pattern`, and a DOUBLE, would leave the column's type as it is."""
        return not self.may_merge and (self.fits_double or self.scale == 0)

    @property
    def pattern(self) -> str:
        """A pattern of plain numbers that cannot merge with these, or with each other."""
        return (
            rf"{INTEGER}(?:\.\d{{{self.scale}}})?" if self.is_padded else rf"{INTEGER}(?:\.(?:\d*[1-9]|0+))?"
        )


def _significant(text: str) -> str:
    return f"trim(regexp_replace({text}, '[eE].*|\\D', '', 'g'), '0')"


def survives(text: str) -> str:
    """Write a test that a number comes back from a DOUBLE with the digits that it has in `text`."""
    back = f"cast(try_cast({text} as double) as varchar)"
    return (
        f"case when strlen({text}) <= {SAFE_LENGTH} then true when {back} = {text} then true "
        f"else {_significant(back)} = {_significant(text)} end"
    )


def find_digits(con: DuckDBPyConnection, cells: str) -> dict[int, Digits]:
    """Measure some columns in one pass. `cells` gives each plain number `v`, with its column's index `i`.

    A number with an exponent is taken for a float, whatever its digits.
    """
    numbers = (
        f"select i, ltrim(v, '-') as n, split_part(v, '.', 2) as fraction from ({cells}) "
        "where v is not null and not contains(v, 'e') and not contains(v, 'E')"
    )
    printed = "printf('%.*f', least(strlen(fraction), 99), try_cast(n as double)) = n and fraction <> ''"
    query = f"""
        select i, max(strlen(ltrim(split_part(n, '.', 1), '0'))), max(strlen(fraction)),
            coalesce(min(nullif(strlen(fraction), 0)) = max(strlen(fraction)), true),
            bool_or(ends_with(fraction, '0') and rtrim(fraction, '0') <> ''),
            bool_and(kept) or (count_if(strlen(n) > {SAFE_LENGTH + 1}) >= {_PRINTED_DOUBLES}
                and bool_and(case when kept then true else {printed} end)),
            bool_or(case when strlen(n) > 18 then try_cast(n as bigint) is null else false end)
        from (select *, {survives("n")} as kept from ({numbers})) group by i
    """
    return {index: Digits(*about) for index, *about in con.execute(query).fetchall()}


def find_merging(con: DuckDBPyConnection, cells: str) -> dict[int, Sequence[str]]:
    """For each column that has them, find two fractions that differ only in their last zeros."""
    pairs = (
        f"select i, [max(v), min(v)] as pair from ({cells}) "
        r"where regexp_matches(v, '\.\d*[1-9]0*$') group by i, rtrim(v, '0') having min(v) <> max(v)"
    )
    return dict(con.execute(f"select i, min(pair) from ({pairs}) group by i").fetchall())
