"""Holding rows to the model: its types and its fields."""

from difflib import get_close_matches

from orchestration.sql import types
from orchestration.sql.trees import Expr, column, find_name, select, sql
from orchestration.transforms.compiler import schema_rules
from orchestration.transforms.compiler.chain import Chain, Rejection
from orchestration.transforms.compiler.structs import lacks_member, misfit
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
            columns[field or name] = column(name) if type_ == ANY else _typed(step, name, type_)
    if step.rejections or columns != {name: column(name) for name in step.columns}:
        chain.carry(f"{phase}_typed", select(columns), step.place, step.rejections)


def _typed(step: Step, name: str, type_: str) -> Expr:
    value, source = column(name), step.columns[name]
    if fault := misfit(value, source, type_):
        raw = sql(
            "case when $fault then $text end", fault=fault, text=types.convert(value, source, types.TEXT)
        )
        about = f"{name} is of the type {type_}."
        step.rejections.append(Rejection(f"{name}_type", raw, about, field=name))
    # A struct that lacks a member goes to quarantine as it came. `settle_structs` types the NULLs that remain.
    return value if lacks_member(source, type_) else step.converted(name, type_)


def settle_structs(chain: Chain, setting: Setting, transform: Transform) -> None:
    """Give each struct its declared type, once the rows that do not fit it have left."""
    step = Step(chain, setting, transform.place / "model")
    changes = {
        name: types.null(type_)
        for name, type_ in setting.declared.items()
        if lacks_member(step.columns.get(name, ANY), type_)
    }
    if changes:
        chain.add("structs_typed", step.with_columns(changes), step.place)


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
        is_strict = transform.spec.is_contract and transform.spec.policy.evolution == "strict"
        if (field.required and not field.generated) or ((close or is_strict) and not intended):
            guess = get_close_matches(field.name, others, n=1, cutoff=0.5)
            raise target.place.error(
                f"Neither the input nor any step gives the field '{field.name}'.",
                f"Did you mean '{guess[0]}'?" if guess else "Derive or map it, or take it out of the model.",
            )
        added[field.name] = types.null(setting.declared[field.name].replace(ANY, types.TEXT))
        if not intended:
            notes.append(f"{target.place}: nothing gives the field '{field.name}', so it is NULL.")
    if transform.spec.is_contract and notes and len(added) == len(transform.fields):
        raise step.place.error(
            "Neither the input nor any step gives any of the model's fields.",
            "Check that this is the right input and that its header is read, or rename its columns in a step.",
        )
    if added:
        chain.carry("completed", step.with_columns(added), step.place)
    return notes
