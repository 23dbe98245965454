"""The six faults in delivered data. Each is a query from a period's baseline rows to what the producer sent."""

from collections.abc import Callable
from dataclasses import dataclass, field

from orchestration.drills.catalog import DUPLICATED_SHARE, LATE_SHARE, UNIT_FACTOR, NotApplicable
from orchestration.drills.target import DrillTarget
from orchestration.sql import ident, literal
from orchestration.sql.type_names import family, is_integer

ROWS = "baseline"
"""What each query calls the period's rows, which have `_file` and `_row`."""


@dataclass(frozen=True)
class Fault:
    description: str
    query: str = f"select * from {ROWS}"
    affected: str = f"select * from {ROWS}"
    renamed: dict[str, str] = field(default_factory=dict)


def _first(target: DrillTarget, share: float) -> tuple[str, str]:
    """The first keys' rows and the other rows. A key is taken without the period, as one sender's."""
    period = (target.table.period or "").lower()
    key = ", ".join(ident(name) for name in target.key if name.lower() != period) or "_file, _row"
    ranked = f"(select *, dense_rank() over (order by {key}) as weir_rank from {ROWS})"
    rows = f"select * exclude (weir_rank) from {ranked} qualify weir_rank"
    limit = f"ceil({share} * max(weir_rank) over ())"
    return f"{rows} <= {limit}", f"{rows} > {limit}"


def _measure(target: DrillTarget, *, numeric: bool) -> str:
    if target.measure is None and not numeric:
        others = [name for name, _ in target.table.columns[:-2] if name != target.table.period]
        if others:
            return others[-1]
    if target.measure is None or (numeric and family(target.table.type_of(target.measure) or "") != "number"):
        raise NotApplicable(f"{target.node.name} has no numeric measure.", fix="Name one with --measure.")
    return target.measure


def late_arrival(target: DrillTarget) -> Fault:
    first, rest = _first(target, LATE_SHARE)
    return Fault(f"the first {LATE_SHARE:.0%} of keys never arrive", rest, first)


def duplicated(target: DrillTarget) -> Fault:
    first, _ = _first(target, DUPLICATED_SHARE)
    query = f"select * from {ROWS} union all ({first})"
    return Fault(f"the first {DUPLICATED_SHARE:.0%} of keys arrive twice", query, first)


def schema_changed(target: DrillTarget) -> Fault:
    name = _measure(target, numeric=False)
    other = f"{name}_value"
    while target.table.type_of(other):
        other += "_2"
    return Fault(f"{name} arrives as {other}", renamed={name: other})


def unit_changed(target: DrillTarget) -> Fault:
    name = _measure(target, numeric=True)
    kind = target.table.type_of(name) or ""
    wide = "bigint" if is_integer(kind) else f"decimal(38,{kind.split(',')[1]}" if "," in kind else "double"
    query = (
        f"select * replace (try(cast({ident(name)} as {wide}) * {UNIT_FACTOR}) as {ident(name)}) from {ROWS}"
    )
    return Fault(f"{name} is multiplied by {UNIT_FACTOR}", query)


def missing_partition(target: DrillTarget) -> Fault:
    if target.group is None or target.group_value is None:
        raise NotApplicable(f"{target.node.name} has no column to group by.", fix="Name one with --group.")
    rows = f"select * from {ROWS} where cast({ident(target.group)} as varchar)"
    value = literal(target.group_value)
    description = f"{target.group} {target.chosen['group_value']['value']} is absent"
    return Fault(description, f"{rows} is distinct from {value}", f"{rows} = {value}")


def type_drift(target: DrillTarget) -> Fault:
    name = _measure(target, numeric=True)
    query = f"select * replace (cast({ident(name)} as varchar) as {ident(name)}) from {ROWS}"
    return Fault(f"{name} arrives as text in Parquet", query)


INJECTORS: dict[str, Callable[[DrillTarget], Fault]] = {
    injector.__name__: injector
    for injector in (late_arrival, duplicated, schema_changed, unit_changed, missing_partition, type_drift)
}
