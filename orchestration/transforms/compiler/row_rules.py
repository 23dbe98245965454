"""Row rules, whether written under `quality` or on a field, as conditions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.core.checks import Severity
from orchestration.sql import types
from orchestration.sql.trees import SOURCE, Expr, all_of, column, constant, find_name, select, sql
from orchestration.transforms.library.step import Step
from orchestration.transforms.library.values import duration, interval
from orchestration.transforms.spec.fields import TargetField
from orchestration.transforms.spec.load import Transform
from orchestration.transforms.spec.quality import Labelled, LifecycleWindow, Phase, RowRule, SqlRule

Condition = Callable[[Step], Expr]


@dataclass(frozen=True)
class RowRequirement:
    """A row rule. Its condition is built once the phase, and so the columns, are known."""

    name: str
    condition: Condition
    place: Place
    severity: Severity = "error"
    phase: Phase | None = None
    description: str | None = None
    not_null: str | None = None
    """The column, if all that the rule asks is that it is not NULL."""
    of_output: bool = False
    """It describes the output, and so is checked again if a post step rewrites its column."""


def severity_of(*written: str | None) -> Severity:
    return "error" if next(filter(None, written), "error") in ("error", "critical") else "warn"


def bounded(value: Expr, rule: SqlRule, type_: str, place: Place) -> Expr:
    """The condition that a rule's `sql` and its `must_be_...` keys make together."""
    bounds = []
    if rule.must_be_between:
        low, high = rule.must_be_between
        bounds.append(sql("$x between $low and $high", x=value, low=low, high=high))
    if rule.must_be_greater_than is not None:
        bounds.append(sql("$x > $low", x=value, low=rule.must_be_greater_than))
    if rule.must_be_less_than is not None:
        bounds.append(sql("$x < $high", x=value, high=rule.must_be_less_than))
    if not (types.is_numeric(type_) if bounds else type_ == "BOOLEAN"):
        raise (place / "sql").error(
            f"The rule '{rule.name}' gives {type_}.",
            "Make its `sql` true or false, or make it a number and bound that with `must_be_between`.",
        )
    return all_of(bounds) if bounds else value


def _written(step: Step, rule: SqlRule) -> Expr:
    value = step.expression(rule.sql or "")
    return bounded(value, rule, step.type_of(value), step.place)


def _not_null(step: Step, field: str) -> Expr:
    return sql("$x is not null", x=step.column(field))


def _accepted_values(step: Step, field: str, values: list[Any]) -> Expr:
    listed = [step.literal(value, step.type(field)) for value in values if value is not None]
    among = sql("$x in ($values)", x=step.column(field), values=listed or [None])
    return sql("$x is null or $among", x=step.column(field), among=among) if None in values else among


def _regex_match(step: Step, field: str, pattern: str) -> Expr:
    matches = partial(sql, "regexp_matches($text, $pattern)", pattern=pattern)
    step.require_constant(matches(text=""), pattern, "Write it in RE2 syntax, which has no look-ahead.")
    return matches(text=types.convert(step.column(field), step.type(field), types.TEXT))


def _range(step: Step, field: str, min: Any = None, max: Any = None, inclusive: bool = True) -> Expr:
    type_ = step.type(field)
    if type_ == types.TEXT and not isinstance(min, str) and not isinstance(max, str):
        type_ = "DOUBLE"
    value = types.convert(step.column(field), step.type(field), type_)
    below = "$low <= $high" if inclusive else "$low < $high"
    bounds = [sql(below, low=step.literal(min, type_), high=value)] if min is not None else []
    return all_of(
        bounds + ([sql(below, low=value, high=step.literal(max, type_))] if max is not None else [])
    )


def _max_length(step: Step, field: str, limit: int) -> Expr:
    return sql("length($x) <= $n", x=types.convert(step.column(field), step.type(field), types.TEXT), n=limit)


def _comparable_keys(step: Step, field: str, reference: str, key: str) -> tuple[Expr, Expr]:
    own, theirs = step.type(field), step.type(key, reference)
    value, keys = step.column(field), step.column(key, reference)
    if own == types.TEXT:
        value = types.convert(value, own, theirs)
    elif theirs == types.TEXT:
        keys = types.convert(keys, theirs, own)
    return value, keys


def _referential_integrity(step: Step, field: str, reference: str, key: str) -> Expr:
    value, keys = _comparable_keys(step, field, reference, key)
    return value.isin(query=select({key: keys}, reference))


def _within_life(step: Step, rule: LifecycleWindow) -> Expr:
    """The event lies within one of its record's periods. An end that is a date includes that whole day."""
    reference = rule.reference or ""
    value, keys = _comparable_keys(step, rule.event_key or "", reference, rule.reference_key or "")

    def moment(name: str, of: str = SOURCE) -> Expr:
        return types.convert(step.column(name, of), step.type(name, of), "TIMESTAMP")

    end, end_type = step.column(rule.end_field, reference), step.type(rule.end_field, reference)
    is_day = sql("length($x) <= 10", x=end) if end_type == types.TEXT else constant(end_type == "DATE")
    last = sql(
        "case when $end is null then $default when $is_day then $at + interval 86399 second else $at end",
        end=end,
        default=_end_of(step, rule.end_default or "9999-12-31"),
        is_day=is_day,
        at=moment(rule.end_field, reference),
    )
    periods = select(
        {"weir_key": keys, "weir_start": moment(rule.start_field, reference), "weir_end": last}, reference
    )
    covers = sql(
        "weir_key = $key and weir_start <= $at and date_trunc('second', $at) <= weir_end",
        key=value,
        at=moment(rule.event_ts or ""),
    )
    return exp.Exists(this=exp.select("1").from_(periods.subquery("periods")).where(covers))


def _end_of(step: Step, written: str) -> Expr:
    return step.literal(f"{written} 23:59:59" if len(written) == len("2026-07-14") else written, "TIMESTAMP")


def _lifecycle_window(step: Step, field: str, window: str) -> Expr:
    moment = types.convert(step.column(field), step.type(field), "TIMESTAMP")
    return sql("$x >= $today - $span", x=moment, today=step.today(), span=interval(*duration(step, window)))


def _unless_null(step: Step, field: str, condition: Condition) -> Expr:
    return sql("$x is null or $condition", x=column(step.name(field)), condition=condition(step))


_SHORTHANDS: dict[str, Callable[..., Expr]] = {
    "accepted_values": _accepted_values,
    "regex_match": _regex_match,
    "range": _range,
    "referential_integrity": _referential_integrity,
    "lifecycle_window": _lifecycle_window,
}


def _of_rule(rule: SqlRule, place: Place) -> Iterator[RowRequirement]:
    def labelled(
        inner: Labelled, name: str, condition: Condition, not_null: str | None = None
    ) -> RowRequirement:
        name, description = inner.name or rule.name or name, inner.description or rule.description
        severity, phase = severity_of(inner.severity, rule.severity), inner.phase or rule.phase
        return RowRequirement(name, condition, place, severity, phase, description, not_null)

    if rule.kind == "sql":
        yield labelled(rule, "", partial(_written, rule=rule))
    elif isinstance(rule, RowRule) and rule.not_null is not None:
        for item in rule.not_null:
            for name in item.names:
                yield labelled(item, f"{name}_not_null", partial(_not_null, field=name), name)
    elif isinstance(rule, RowRule) and (life := rule.lifecycle_window) and life.reference:
        yield labelled(life, f"{life.event_key}_lifecycle_window", partial(_within_life, rule=life))
    else:
        item = getattr(rule, rule.kind)
        arguments = item.model_dump(exclude=set(Labelled.model_fields), exclude_defaults=True)
        yield labelled(item, f"{item.field}_{rule.kind}", partial(_SHORTHANDS[rule.kind], **arguments))


def _of_field(target: TargetField, transform: Transform) -> Iterator[RowRequirement]:
    field, name = target.field, target.field.name
    limits: dict[str, Condition] = {}
    if field.accepted_values:
        limits["accepted_values"] = partial(_accepted_values, field=name, values=field.accepted_values)
    if field.min is not None or field.max is not None:
        limits["range"] = partial(_range, field=name, min=field.min, max=field.max)
    if field.max_length is not None:
        limits["max_length"] = partial(_max_length, field=name, limit=field.max_length)
    for kind, condition in limits.items():
        if field.nullable:
            condition = partial(_unless_null, field=name, condition=condition)
        yield RowRequirement(f"{name}_{kind}", condition, target.place)
    if (key := field.foreign_key) and find_name(key.contract, transform.reads):
        known = partial(_referential_integrity, field=name, reference=key.contract, key=key.column)
        exists = partial(_unless_null, field=name, condition=known)
        yield RowRequirement(f"{name}_foreign_key", exists, target.place, severity_of(key.severity))
    for index, rule in enumerate(field.rules):
        yield from _of_rule(rule, target.place / "rules" / index)


def requirements(transform: Transform, fields: list[TargetField]) -> list[RowRequirement]:
    """Every row rule of the spec and of these fields."""
    quality, place = transform.spec.quality, transform.place / "quality" / "row_rules"
    written = [item for index, rule in enumerate(quality.row_rules) for item in _of_rule(rule, place / index)]
    covered = {item.not_null.lower() for item in written if item.not_null and item.severity == "error"}
    found = []
    for target in fields:
        name = target.field.name
        needed = target.field.required or target.field.nullable is False
        if needed and quality.enforce_required and name.lower() not in covered:
            phase: Phase | None = "post" if target.from_schema else None
            present = partial(_not_null, field=name)
            found.append(
                RowRequirement(f"{name}_required", present, target.place, "error", phase, None, name, True)
            )
        found += _of_field(target, transform)
    first: dict[str, RowRequirement] = {}
    for item in found + written:
        other = first.setdefault(item.name, item)
        if other.severity != item.severity:
            raise item.place.error(
                f"Two rules of different severity are named '{item.name}'. The other is at {other.place}.",
                "Give each its own `name`.",
            )
    return found + written
