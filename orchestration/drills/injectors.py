"""The six faults in delivered data. Those that have a size take it as an argument."""

import math
from collections.abc import Callable
from fractions import Fraction

from orchestration.drills.catalog import DUPLICATED_SHARE, LATE_SHARE, UNIT_FACTOR, NotApplicable
from orchestration.drills.faults import Fault
from orchestration.drills.target import DrillTarget
from orchestration.landing.spec import BOOKKEEPING
from orchestration.sql import ident, literal
from orchestration.sql.dialect import is_finite
from orchestration.sql.type_names import TEXT, decimal_digits, is_integer, is_numeric, largest_of

_EXACT_DIGITS = 34
"""A product of up to so many digits is worked out as a decimal. The other four are for the factor's."""


def _of_first_keys(target: DrillTarget, share: float, happens: str, copies: int) -> Fault:
    """A key is taken without the period, as one sender's."""
    key = tuple(name for name in target.key if name.lower() != (target.table.period or "").lower())
    key = key or (tuple(BOOKKEEPING) if target.spec else ())
    count = target.row_count
    if key:
        keys = f"select distinct {', '.join(map(ident, key))} from {target.rows}"
        [(count,)] = target.local.fetch(f"select count(*) from ({keys})")
    first = max(1, math.ceil(Fraction(str(share)) * count))
    return Fault(f"the first {share:.0%} of keys {happens}", first=first, by=key, copies=copies)


def _number(target: DrillTarget) -> str:
    if target.measure is None or not is_numeric(target.table.type_of(target.measure) or ""):
        raise NotApplicable(f"{target.node.name} has no numeric measure.", fix="Name one with --measure.")
    return target.measure


def late_arrival(target: DrillTarget, share: float = LATE_SHARE) -> Fault:
    return _of_first_keys(target, share, "never arrive", 0)


def duplicated(target: DrillTarget, share: float = DUPLICATED_SHARE) -> Fault:
    return _of_first_keys(target, share, "arrive twice", 2)


def schema_changed(target: DrillTarget) -> Fault:
    if (name := target.column) is None:
        raise NotApplicable(f"{target.node.name} has no column but its period.", fix="Name another source.")
    other = f"{name}_value"
    while target.table.type_of(other):
        other += "_2"
    return Fault(f"{name} arrives as {other}", renamed={name: other})


def unit_changed(target: DrillTarget, factor: float = UNIT_FACTOR) -> Fault:
    """The column keeps its type if the new values fit, or else a contract would catch the type and not the unit."""
    name = _number(target)
    kind, double = target.table.type_of(name) or "", f"cast({ident(name)} as double)"
    [(largest,)] = target.local.fetch(
        f"select max(abs({double})) from {target.rows} where {is_finite(double)}"
    )
    precision, scale = decimal_digits(kind) or (0, 0)
    is_exact = is_integer(kind) or bool(precision)
    if not largest or (is_exact and largest * (factor - 1) < 0.5 * 10**-scale):
        raise NotApplicable(
            f"No value of {name} changes when it is multiplied by {factor}.",
            fix="Name another with --measure.",
        )
    reached = largest * factor + 10**-scale
    exact = f"DECIMAL(38,{scale})" if is_exact and reached < 10 ** (_EXACT_DIGITS - scale) else "DOUBLE"
    kinds = (kind, "BIGINT" if is_integer(kind) else exact, exact)
    kind = next((each for each in kinds if reached < largest_of(each)), exact)
    value = f"cast({ident(name)} as {target.local.type(exact)}) * {factor}"
    return Fault(f"{name} is multiplied by {factor}", values={name: (value, kind)})


def missing_partition(target: DrillTarget, value: str | None = None) -> Fault:
    """The description is of the target's own group value, as it may be shown."""
    if target.group is None or target.group_value is None:
        raise NotApplicable(f"{target.node.name} has no column to group by.", fix="Name one with --group.")
    shown = target.chosen["group_value"]["value"] if target.group_value else "''"
    where = (
        f"cast({ident(target.group)} as varchar) = {literal(target.group_value if value is None else value)}"
    )
    return Fault(f"{target.group} {shown} is absent", where, copies=0)


def type_drift(target: DrillTarget) -> Fault:
    name = _number(target)
    if not target.is_typed:
        # A CSV file has no types, and one such value makes text of the whole column.
        return Fault(f"one value of {name} arrives as the text n/a", first=1, values={name: ("'n/a'", TEXT)})
    description = f"{name} arrives as text{' in Parquet' if target.spec else ''}"
    return Fault(description, values={name: (ident(name), TEXT)})


INJECTORS: dict[str, Callable[[DrillTarget], Fault]] = {
    "late_arrival": late_arrival,
    "duplicated": duplicated,
    "schema_changed": schema_changed,
    "unit_changed": unit_changed,
    "missing_partition": missing_partition,
    "type_drift": type_drift,
}
