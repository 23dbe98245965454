"""Holding rows to the model: its types, its fields and its policy on other columns."""

from difflib import get_close_matches

from orchestration.sql import types
from orchestration.sql.trees import Expr, all_of, column, find_name, select, sql
from orchestration.transforms.compiler import schema_rules
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.fields import TargetField
from orchestration.transforms.spec.load import Transform

ANY = "ANY"
"""The type of a field that may have any."""


def apply_types(chain: Chain, setting: Setting, transform: Transform, phase: str) -> None:
    """Convert each of the model's fields that is there, and spell it as the model does."""
    step = Step(chain, setting, transform.place / "model")
    later = transform.spec.mappings if phase == "pre" else {}
    properties = schema_rules.properties_of(transform)
    columns: dict[str, Expr] = {}
    for name in step.columns:
        field = None if find_name(name, later) else find_name(name, setting.declared)
        type_ = setting.declared[field] if field else ANY
        if field in properties and type_ != ANY:
            columns[field] = schema_rules.converted(step, name, type_, properties[field])
        else:
            columns[field or name] = column(name) if type_ == ANY else step.converted(name, type_)
    if columns != {name: column(name) for name in step.columns}:
        chain.carry(f"{phase}_typed", select(columns), step.place, step.rejections)


def add_missing_fields(
    chain: Chain, setting: Setting, transform: Transform, fields: list[TargetField]
) -> list[str]:
    """Add as NULL each optional field that nothing gives, with a note. A required or misspelt one is an error."""
    step = Step(chain, setting, transform.place / "model")
    others = [name for name in step.columns if not find_name(name, setting.declared)]
    added, notes = {}, []
    for target in fields:
        field = target.field
        if find_name(field.name, step.columns):
            continue
        intended = field.generated or target.from_schema
        close = get_close_matches(field.name, others, n=1, cutoff=0.8)
        if (field.required and not field.generated) or (close and not intended):
            guess = get_close_matches(field.name, others, n=1, cutoff=0.5)
            raise target.place.error(
                f"Neither the input nor any step gives the field '{field.name}'.",
                f"Did you mean '{guess[0]}'?" if guess else "Derive or map it, or take it out of the model.",
            )
        added[field.name] = types.null(setting.declared[field.name].replace(ANY, types.TEXT))
        if not intended:
            notes.append(f"{target.place}: nothing gives the field '{field.name}', so it is NULL.")
    if added:
        chain.carry("completed", step.with_columns(added), step.place)
    return notes


def police_unknown_fields(step: Step, transform: Transform) -> None:
    """Under a strict policy, refuse the columns that the model lacks, or reject the rows that use them."""
    policy = transform.spec.policy
    unknown = [name for name in step.columns if not find_name(name, step.setting.declared)]
    if unknown and policy.evolution == "strict":
        raise (transform.place / "schema_policy").error(
            f"The policy is strict, and the model lacks these columns: {', '.join(unknown)}.",
            "Declare them, or drop them in a `pre` step.",
        )
    if unknown and policy.unknown_fields == "quarantine":
        empty = all_of(sql("$x is null", x=column(name)) for name in unknown)
        step.reject(
            "unknown_fields", empty, f"These columns, which the model lacks, are empty: {', '.join(unknown)}."
        )
