"""The deletes of a change feed (`source.cdc_op_field`). A merge marks the key's row, or removes it."""

from orchestration.sql import types
from orchestration.sql.run_values import RUN_STARTED_AT
from orchestration.sql.trees import Expr, column, constant, find_name, select, sql
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import run_value
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform

_REASON = "cdc_delete_signal"


def mark_deletes(chain: Chain, setting: Setting, transform: Transform) -> None:
    """Fill the soft-delete columns of each delete. In other rows they keep the input's value, or are NULL."""
    settings, source = transform.spec.materialization, transform.spec.source
    if not (source and settings.soft_delete_column):
        return
    step = Step(chain, setting, transform.place / "materialization" / "soft_delete_column")
    time = source.cdc_timestamp_field
    marks = {
        settings.soft_delete_column: constant(settings.soft_delete_value),
        settings.soft_delete_reason_column: constant(_REASON),
        settings.soft_delete_time_column: types.convert(step.column(time), step.type(time), "TIMESTAMP")
        if time
        else run_value(RUN_STARTED_AT),
    }
    columns = {}
    for name, mark in marks.items():
        if name:
            value = step.as_declared(name, mark)
            type_, own = step.type_of(value), find_name(name, step.columns)
            otherwise = types.convert(column(own), step.columns[own], type_) if own else types.null(type_)
            deleted = _is_delete(step, transform)
            columns[name] = sql("case when $x then $a else $b end", x=deleted, a=value, b=otherwise)
    if (name := settings.soft_delete_time_column) and not time:
        setting.stamps[name] = columns[name]
    chain.add("deletes_marked", step.with_columns(columns), step.place)


def remove_deleted(chain: Chain, setting: Setting, transform: Transform) -> None:
    """Without a soft-delete column, take out of the merged table each key whose last change is a delete."""
    source = transform.spec.source
    if source and source.cdc_op_field and not transform.spec.materialization.soft_delete_column:
        step = Step(chain, setting, transform.place / "source" / "cdc_op_field")
        chain.add(
            "without_deleted",
            select(step.columns).where(sql("not $x", x=_is_delete(step, transform))),
            step.place,
        )


def _is_delete(step: Step, transform: Transform) -> Expr:
    source = transform.spec.source
    assert source and source.cdc_op_field
    values = [step.literal(value, step.type(source.cdc_op_field)) for value in source.cdc_delete_values]
    return sql("coalesce($op in ($values), false)", op=step.column(source.cdc_op_field), values=values)
