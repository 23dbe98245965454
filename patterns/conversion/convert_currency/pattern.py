from typing import Annotated

from pydantic import StringConstraints
from sqlglot import exp

from orchestration.transforms.authoring import (
    SOURCE,
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    column,
    describe_values,
    find_name,
    literal,
    pattern,
    select,
    sql,
    types,
)
from orchestration.transforms.library.verdicts import (
    RuleSeverity,
    exactly_one,
    number,
    reject_value,
    require_time,
    rule_name,
)

Currency = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3,5}$", to_upper=True)]


class Params(Parameters):
    field: Name = Field(description="The amount.")
    from_: Currency | None = Field(None, alias="from", description="Its currency, such as USD.")
    from_column: Name | None = Field(None, description="Or the column that has each row's currency.")
    to: Currency = Field(description="The currency to convert to.")
    date: Name = Field(description="The column whose date, in UTC, chooses the rate.")
    rates: Name = Field(description="An input or link of rates, such as `fx_rate_ingest` gives.")
    output: Name | None = Field(None, description="The column to write. Default: as `amount_eur`.")
    rate_output: Name | None = Field(
        None, description="A column for the rate that the amount was multiplied by."
    )
    decimals: int | None = Field(
        None, ge=0, le=8, description="Give a DECIMAL, with halves rounded away from 0."
    )
    max_age_days: int = Field(7, ge=0, le=400, description="An older rate counts as missing.")
    severity: RuleSeverity = "error"
    base: Currency = Field("EUR", description="Each rate is the price of one of these.")
    rates_date: Name = Field("rate_date", description="The column of `rates` with the date.")
    rates_currency: Name = Field("currency", description="The one with the currency.")
    rates_rate: Name = Field("rate", description="The one with the rate.")


@pattern(version=1, output=Output("Adds `output`, and `rate_output` if it is named."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Convert an amount at the rate as of the row's date.

    That is the latest rate on or before the date, so a Sunday takes Friday's. Two currencies other than `base`
    are converted through it. A row with no rate fails the rule `<field>_rate`, and its result is NULL:
    only an amount that is already in `to` has the rate 1.

    The run stops if `rates` has two rates for one currency and day, a rate that is not a positive number,
    or a `base_currency` column that differs from `base`.
    """
    exactly_one(step, from_=params.from_, from_column=params.from_column)
    require_time(step, params.date)
    name = step.name(params.field)
    amount, day = _own(number(step, name)), _own(step.converted(params.date, "DATE"))
    origin = (
        _own(_code(step.converted(params.from_column, types.TEXT)))
        if params.from_column
        else literal(params.from_)
    )
    rates, joins = _rates(step, params), []

    def price(alias: str, currency: Node) -> Node:
        if currency == literal(params.base):
            return literal(1)
        found = {key: column(f"_weir_{key}", alias) for key in ("currency", "day", "rate")}
        on = sql("$currency = $wanted and $day = $date", wanted=currency, date=day, **found)
        joins.append((_daily(rates, params.max_age_days).subquery(alias), on))
        if isinstance(currency, exp.Literal):
            return found["rate"]
        return sql("case when $x = $base then 1 else $rate end", x=currency, base=params.base, **found)

    slots = {
        "origin": origin,
        "to": params.to,
        "old": price("from_rate", origin),
        "new": price("to_rate", literal(params.to)),
    }
    rate = sql("case when $origin = $to then cast(1 as double) else $new / $old end", **slots)
    result = sql(
        "case when $origin = $to then $amount else $amount * $new / $old end", amount=amount, **slots
    )
    if params.decimals is not None:
        # As a float, 2.675 is slightly less, and would be rounded down.
        rounded = sql("round(cast($x as decimal(38, 9)), $digits)", x=result, digits=params.decimals)
        result = types.cast(rounded, f"DECIMAL(38,{params.decimals})")

    missing = sql("$amount is not null and $rate is null", amount=amount, rate=rate)
    shown = [types.cast(node, types.TEXT) for node in (column(name, SOURCE), origin, day)]
    about = f"There is a rate for {name} that is at most {params.max_age_days} days old."
    value = sql("concat_ws(' ', $parts)", parts=shown)
    reject_value(
        step, rule_name(name, "rate"), missing, about, field=name, value=value, severity=params.severity
    )
    changes = {params.output or f"{name}_{params.to.lower()}": result}
    query = step.with_columns(
        changes | ({params.rate_output: rate} if params.rate_output else {}), qualify=True
    )
    for joined, on in joins:
        query = query.join(joined, on=on, join_type="left")
    return query


def _own(node: Node) -> Node:
    return node.transform(lambda part: column(part.name, SOURCE) if isinstance(part, exp.Column) else part)


def _code(text: Node) -> Node:
    return sql("upper(trim($x))", x=text)


def _rates(step: Step, params: Params) -> exp.Select:
    """One rate for each currency and day on which it has one."""

    def read(name: str, type_: str) -> Node:
        return types.convert(step.column(name, params.rates), step.type(name, params.rates), type_)

    require_time(step, params.rates_date, params.rates)
    values = {
        "currency": _code(read(params.rates_currency, types.TEXT)),
        "day": read(params.rates_date, "DATE"),
        "rate": read(params.rates_rate, "DOUBLE"),
    }
    given = sql("$x is not null", x=step.column(params.rates_rate, params.rates))
    sound = sql("$rate > 0 and isfinite($rate) and $day is not null and $currency is not null", **values)
    shown = step.names([params.rates_date, params.rates_currency, params.rates_rate], params.rates)
    if base := find_name("base_currency", step.columns_of(params.rates)):
        sound = sql("$sound and $x = $base", sound=sound, x=_code(read(base, types.TEXT)), base=params.base)
        shown.append(base)
    start = f"'{params.rates}' has a row that is not a positive rate for one {params.base} on a date: "
    message = sql("$start || $row", start=start, row=describe_values(shown))
    step.guard(
        select({"message": message}, params.rates).where(given, sql("not coalesce($x, false)", x=sound))
    )
    rates = select(values, params.rates).where(given).distinct()
    step.guard_unique(
        rates, ["currency", "day"], f"'{params.rates}' has different rates for", "Keep one of them."
    )
    return rates


def _daily(rates: exp.Select, max_age_days: int) -> exp.Select:
    """Each rate on every day for which it holds, so that the join is on equal keys, and so fast."""
    following = sql("lead(day) over (partition by currency order by day)")
    spans = select(
        {"currency": column("currency"), "day": column("day"), "rate": column("rate"), "until": following},
        rates,
    )
    return sql(
        "select currency as _weir_currency, cast(day + age * interval '1' day as date) as _weir_day, "
        "rate as _weir_rate from (select 1) as spans cross join unnest(generate_series(0, "
        "least($most, coalesce(date_diff('day', day, until) - 1, $most)))) as ages(age)",
        most=max_age_days,
    ).from_(spans.subquery("spans"))
