"""What the patterns that keep a table by key have in common."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field
from sqlglot import exp

from orchestration.errors import did_you_mean
from orchestration.sql import types
from orchestration.sql.trees import (
    Expr,
    Schema,
    column,
    constant,
    find_name,
    named,
    ordered,
    select,
    sql,
    union_all,
)
from orchestration.transforms.compiler.plan import ByKey
from orchestration.transforms.library.definition import Parameters
from orchestration.transforms.library.step import Step
from orchestration.transforms.spec.base import Value, unsupported

HashOnly = Annotated[
    Any,
    unsupported("Use `hash`: a key must be the same in every run.", "hash"),
    Field(description="Only `hash`."),
]
_ARRIVING = "weir_arriving"
_HASH = "^[0-9a-f]{16}$"


class UnknownMember(Parameters):
    enabled: bool = True
    surrogate_key_value: str = "-1"
    default_values: dict[str, Value] = Field(default_factory=dict)


def require_keys(step: Step, key: Sequence[str]) -> list[str]:
    keys = step.names(key)
    for name in keys:
        step.reject_nulls([name], f"{name}_required")
    return keys


def latest_by_key(step: Step, stored: exp.Select, key: Sequence[str], order_by: Sequence[str]) -> exp.Select:
    """One row for each key, of the stored rows and the rows so far."""
    keys, deciding = require_keys(step, key), step.names(order_by)
    if not deciding:
        fix = "Add a `deduplicate` step, to say which of them wins."
        step.guard_unique(select(step.columns).distinct(), keys, "The merge got different rows with", fix)
    sides = (stored, select(step.columns))
    both = union_all([side.select(named(_ARRIVING, constant(number))) for number, side in enumerate(sides)])
    order = [ordered(column(name), descending=True) for name in (*deciding, _ARRIVING)]
    if deciding:
        order += [ordered(column(name)) for name in step.columns if name not in keys + deciding]
    first = sql(
        "row_number() over (partition by $keys order by $order) = 1", keys=[*map(column, keys)], order=order
    )
    return select(step.columns, both).qualify(first)


def promise_by_key(
    step: Step, promise: ByKey, surrogate: str | None = None, member: UnknownMember | None = None
) -> None:
    """Have only the rows that change written. An unknown member stays as it is, even if its key is a real one."""
    if surrogate and member and member.enabled:
        if re.match(_HASH, member.surrogate_key_value):
            return  # `known_members` takes it for a member.
        others = sql("$key <> $value", key=column(surrogate), value=member.surrogate_key_value)
        promise = replace(promise, identity=[*promise.identity, surrogate], members=others)
    step.setting.history = promise


def surrogate_key(values: Iterable[Expr]) -> Expr:
    parts = [types.cast(value, types.TEXT) for value in values]
    return sql("substring(sha256(concat_ws('|', $parts)), 1, 16)", parts=parts)


def known_members(
    step: Step, schema: Schema, columns: dict[str, Expr] | Schema, surrogate: str
) -> exp.Select:
    """These columns of the stored table, without the unknown member, whose key is not a hash."""
    hashed = sql("coalesce(regexp_matches($key, $hash), true)", key=column(surrogate), hash=_HASH)
    return select(columns, step.previous(schema)).where(hashed)


def with_unknown_member(
    step: Step,
    rows: exp.Select,
    schema: Schema,
    surrogate: str,
    member: UnknownMember | None,
    own: dict[str, Any] | None = None,
) -> exp.Query:
    if member is None or not member.enabled:
        return rows
    values = dict(own or {})
    for name, value in member.default_values.items():
        if (found := find_name(name, schema)) is None:
            raise step.error(f"Unknown column '{name}'.", did_you_mean(name, schema), name)
        values[found] = value
    values[surrogate] = member.surrogate_key_value
    row = [
        named(name, types.cast(step.literal(values.get(name), type_), type_))
        for name, type_ in schema.items()
    ]
    return union_all([rows, exp.Select(expressions=row)])
