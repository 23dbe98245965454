import zoneinfo
from functools import cache
from typing import Literal

from orchestration.errors import did_you_mean
from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    case,
    literal,
    pattern,
    sql,
    types,
)
from orchestration.transforms.library.verdicts import reject_value, rule_name

_HAS_OFFSET = r":\d\d(\.\d+)?\s*([-+]\d\d(:?\d\d)?|[A-Za-z][\w/+-]*)\s*$"
_LIKE_A_ZONE = r"^(UTC|[A-Za-z]+/[\w/+-]+)$"


class Params(Parameters):
    field: Name = Field(description="A time.")
    from_: Name | None = Field(
        None, alias="from", description="The zone of a time that has none. Default: UTC."
    )
    from_column: Name | None = Field(None, description="Or the column that has each row's zone.")
    to: Name = Field(description="The zone to convert to, such as Europe/Paris or UTC.")
    output: Name | None = Field(None, description="The column to write. Default: `field`, in place.")
    ambiguous: Literal["quarantine", "earlier", "later"] = Field(
        "quarantine", description="For a time that came twice, as the clocks went back."
    )
    nonexistent: Literal["quarantine", "shift_forward"] = Field(
        "quarantine", description="For a time that was skipped. Shifted, 02:30 becomes 03:30."
    )


@pattern(
    version=1,
    output=Output("Adds `output` or replaces `field`: a TIMESTAMP as the clocks in `to` showed it."),
    carries_rejected=True,
)
def build(step: Step, params: Params) -> Node:
    """Convert a time from one zone to another.

    Zones have their IANA names. A value with an offset of its own keeps that, whatever `from` says.
    In `from_column`, a NULL or an abbreviation is quarantined, and a misspelt name stops the run.
    """
    name, type_ = step.name(params.field), step.type(params.field)
    if types.kind(type_) not in ("timestamp", "text", "json"):
        raise step.error(
            f"'{name}' is {type_}, which has no time of day.", "Name a timestamp, or text.", name
        )
    if params.from_ and params.from_column:
        raise step.error("This has both `from` and `from_column`.", "Give one of them.")
    origin, target = _zone(step, params.from_ or "UTC"), _zone(step, params.to)
    utc = step.converted(name, "TIMESTAMP")
    if type_ != types.ZONED and (origin != "UTC" or params.from_column):
        utc = _from_local(step, params, utc, origin)
    return step.with_columns(
        {params.output or name: utc if target == "UTC" else _local(utc, literal(target))}
    )


@cache
def _zones() -> dict[str, str]:
    """Without bare names such as EST, which is an offset and has no summer time."""
    return {name.lower(): name for name in zoneinfo.available_timezones() if "/" in name} | {"utc": "UTC"}


def _zone(step: Step, text: str) -> str:
    if text.lower() not in _zones():
        cities = [zone for key, zone in sorted(_zones().items()) if key.endswith(f"/{text.lower()}")]
        fix = did_you_mean(cities[0] if cities else text, _zones().values())
        general = "Write an area and a city, such as America/New_York, or UTC."
        raise step.error(f"Unknown time zone '{text}'.", fix if cities or "/" in text else general, text)
    zone = _zones()[text.lower()]
    step.require_constant(_local(sql("timestamp '2000-01-01'"), literal(zone)), text, "Name a nearby city.")
    return zone


def _local(utc: Node, zone: Node) -> Node:
    return sql("cast(($utc at time zone 'UTC') at time zone $zone as timestamp)", utc=utc, zone=zone)


def _from_local(step: Step, params: Params, time: Node, origin: str) -> Node:
    """Engines differ on times around a change of the clocks. So only UTC is ever converted, which is certain:
    a local time has the offset of the day before or of the day after, and converting back tells which."""
    name, zone = step.name(params.field), literal(origin)
    is_local = sql("$x is not null", x=time)
    if types.kind(step.type(name)) != "timestamp":
        text = types.convert(step.column(name), step.type(name), types.TEXT)
        is_local = sql("$a and not regexp_matches($text, $offset)", a=is_local, text=text, offset=_HAS_OFFSET)

    def reject(suffix: str, when: Node, about: str) -> None:
        failed = sql("$a and $b", a=is_local, b=when)
        reject_value(step, rule_name(name, suffix), failed, about, field=name, value=step.column(name))

    if params.from_column:
        given = sql("trim($x)", x=step.converted(params.from_column, types.TEXT))
        zone = sql("case when regexp_matches($x, $shape) then $x end", x=given, shape=_LIKE_A_ZONE)
        reject("zone", sql("$x is null", x=zone), f"{step.name(params.from_column)} names a time zone.")
    before, after = (
        sql("$time - ($local - $probe)", time=time, local=_local(probe, zone), probe=probe)
        for probe in (sql("$x - interval '1' day", x=time), sql("$x + interval '1' day", x=time))
    )
    fits_before, fits_after = (sql("$a = $b", a=_local(utc, zone), b=time) for utc in (before, after))
    slots = {"before": before, "after": after, "fits_before": fits_before, "fits_after": fits_after}
    if params.ambiguous == "quarantine":
        twice = sql("case when $before <> $after then $fits_before and $fits_after end", **slots)
        reject("unambiguous", twice, f"{name} is not a time that came twice.")
    if params.nonexistent == "quarantine":
        skipped = sql("case when $before <> $after then not ($fits_before or $fits_after) end", **slots)
        reject("exists", skipped, f"{name} is not a time that the clocks skipped.")
    is_after = fits_after if params.ambiguous == "later" else sql("$fits_after and not $fits_before", **slots)
    settled = [
        (sql("not $x", x=is_local), time),
        (sql("$before = $after", **slots), before),
        (is_after, after),
    ]
    return case(settled, before)
