import math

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
from orchestration.transforms.library.units import UNITS, Unit, unit_named
from orchestration.transforms.library.verdicts import exactly_one, number, reject_value, rule_name


class Params(Parameters):
    field: Name = Field(description="The quantity.")
    from_: Name | None = Field(None, alias="from", description="Its unit.")
    from_column: Name | None = Field(None, description="Or the column that has each row's unit.")
    to: Name = Field(description="The unit to convert to.")
    output: Name | None = Field(None, description="The column to write. Default: `field`, in place.")


@pattern(
    version=1,
    output=Output("Adds `output` or replaces `field`, as a DOUBLE. In place, `from_column` becomes `to`."),
    carries_rejected=True,
)
def build(step: Step, params: Params) -> Node:
    """Convert a quantity to another unit of the same dimension.

    Units of unlike dimensions are refused. With `from_column`, a row whose unit is unknown or of another
    dimension is quarantined. Case matters in a symbol, as in `mW` and `MW`. Most names work too: `litres`, `Celsius`.
    """
    exactly_one(step, from_=params.from_, from_column=params.from_column)
    name, target = step.name(params.field), unit_named(step, params.to)
    value, output = number(step, name), params.output or name
    alike = [unit for unit in UNITS if unit.dimension == target.dimension]
    if params.from_column is None:
        unit = unit_named(step, params.from_ or "")
        if unit not in alike:
            raise step.error(
                f"'{params.from_}' measures {unit.dimension} and '{params.to}' measures {target.dimension}.",
                f"The units of {target.dimension} are: {', '.join(item.symbol for item in alike)}.",
                params.to,
            )
        return step.with_columns({output: _converted(value, unit, target)})

    unit_column = step.name(params.from_column)
    written = sql("trim($x)", x=types.convert(step.column(unit_column), step.type(unit_column), types.TEXT))
    result = case((_is(written, unit), _converted(value, unit, target)) for unit in alike)
    unknown = sql("$value is not null and $result is null", value=value, result=result)
    quantity = sql(
        "concat_ws(' ', $value, $unit)", value=types.cast(step.column(name), types.TEXT), unit=written
    )
    about = f"{unit_column} is a unit of {target.dimension}."
    reject_value(step, rule_name(name, "unit"), unknown, about, field=name, value=quantity)
    relabelled = {unit_column: literal(params.to)} if output.lower() == name.lower() else {}
    return step.with_columns({output: result} | relabelled)


def _is(written: Node, unit: Unit) -> Node:
    template = "$x in ($symbols) or lower($x) in ($names)" if unit.names else "$x in ($symbols)"
    return sql(template, x=written, symbols=unit.symbols, names=list(unit.names))


def _converted(value: Node, unit: Unit, target: Unit) -> Node:
    """With whole numbers and one division, so that 1100 litres are exactly 1.1 cubic metres."""
    scale, shift = unit.factor / target.factor, (unit.zero - target.zero) / target.factor
    divisor = math.lcm(scale.denominator, shift.denominator)
    for template, by, neutral in (
        ("$x * $by", scale * divisor, 1),
        ("$x + $by", shift * divisor, 0),
        ("$x / $by", divisor, 1),
    ):
        if by != neutral:
            value = sql(template, x=value, by=int(by) if abs(by) < 2**53 else float(by))
    return value


def _listed(dimension: str) -> str:
    return f"- {dimension}: " + ", ".join(f"`{unit.symbol}`" for unit in UNITS if unit.dimension == dimension)


build.build.__doc__ = "\n    ".join(
    [build.build.__doc__ or "", *map(_listed, dict.fromkeys(unit.dimension for unit in UNITS))]
)
