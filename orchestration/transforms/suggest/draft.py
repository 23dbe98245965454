"""Writes mappings as a draft spec."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from orchestration.errors import WeirError, did_you_mean
from orchestration.sql import literal
from orchestration.sql.trees import constant, find_name, render
from orchestration.transforms.suggest.conversions import Converter
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.mappings import FieldMapping
from orchestration.transforms.suggest.propose import converted
from orchestration.transforms.suggest.targets import Target

_Members = list[tuple[Field, FieldMapping]]


def completed(mappings: Sequence[FieldMapping], converter: Converter) -> list[FieldMapping]:
    """Check mappings that a person gave, and write the expression of each that only names an input field."""
    targets, inputs = ({each.name: each for each in side} for side in (converter.targets, converter.inputs))
    found: dict[str, FieldMapping] = {}
    for mapping in mappings:
        name, source = mapping.target, mapping.source_field or ""
        if name not in targets:
            raise WeirError(
                f"The target has no field '{name}'.", place="mappings", fix=did_you_mean(name, targets)
            )
        if name in found:
            raise WeirError(f"'{name}' is mapped twice.", place="mappings", fix="Keep one.")
        if mapping.kind == "context" and len(targets[name].path) > 1:
            fix = "Give it a literal or an expression."
            raise WeirError(
                f"'{name}' is inside an object, and so can't take a context value.", place="mappings", fix=fix
            )
        if mapping.kind == "source" and not mapping.expression:
            if source not in inputs:
                cause = f"The mapping of '{name}' has no expression, and the inputs have no field '{source}'."
                raise WeirError(cause, place="mappings", fix=did_you_mean(source, inputs))
            written = converted(converter, inputs[source], targets[name], mapping.confidence, "")
            mapping = replace(written, reviewed=mapping.reviewed)
        found[name] = mapping
    return list(found.values())


def document(
    head: dict[str, Any],
    columns: Sequence[str],
    target: Target,
    mappings: Sequence[FieldMapping],
    folder: Path,
) -> dict[str, Any]:
    """`head` has the keys before `mappings`, `columns` are the inputs', and `folder` is where the spec will be."""
    by_target = {mapping.target: mapping for mapping in mappings}
    written = {}
    for name, fields in groupby(target.fields, lambda each: each.path[0]):
        if members := [(each, by_target[each.name]) for each in fields if each.name in by_target]:
            written[name] = _entry(members)
        elif name in target.required:
            written[name] = {"literal": None, "confidence": 0, "why": "It is required, and nothing fills it."}
        elif find_name(name, columns) or not mappings:
            written[name] = {"literal": None}  # Or else the input's column of that name would fill it.
    wider = {mapping.target: {"type": mapping.type} for mapping in mappings if mapping.type}
    model: dict[str, Any] = {}
    if target.schema_file:
        model["json_schema"] = Path(
            os.path.relpath(target.schema_file.resolve(), folder.resolve())
        ).as_posix()
    if target.model_fields:
        model["fields"] = [each | wider.get(each["name"], {}) for each in target.model_fields]
    return head | {"mappings": written, "model": model} | target.rules


def _entry(members: _Members) -> dict[str, Any]:
    """An object is one mapping in a spec, and is as doubtful as the most doubtful member that awaits a review."""
    (field, first), mappings = members[0], [mapping for _, mapping in members]
    if len(field.path) > 1:
        entry, why = (
            {"source": _object(members, 1)},
            " ".join(f"{m.target}: {m.why}" for m in mappings if m.why),
        )
    else:
        entry, why = {first.kind: first.expression if first.kind == "source" else first.value}, first.why  # type: ignore[dict-item]
    waiting = [mapping for mapping in mappings if not mapping.reviewed]
    notes = {"confidence": min(mapping.confidence for mapping in waiting or mappings)}
    return entry | notes | ({"why": why} if why else {}) | ({} if waiting else {"reviewed": True})


def _sql(mapping: FieldMapping) -> str:
    return (
        mapping.expression or ""
        if mapping.kind == "source"
        else render(constant(mapping.value), pretty=False)
    )


def _object(members: _Members, depth: int) -> str:
    """Build the object, or the list of objects, that is `depth` keys down. With no member it is NULL."""
    if members[0][0].list_at == depth:
        lists = [
            _sql(mapping) if mapping.kind == "source" else f"[{_sql(mapping)}]" for _, mapping in members
        ]
        items = [
            (replace(field, list_at=None), FieldMapping(field.name, expression=f"each[{at}]"))
            for at, (field, _) in enumerate(members, 1)
        ]
        return f"list_transform(list_zip({', '.join(lists)}), lambda each: {_object(items, depth)})"
    values = {}
    for key, group in groupby(members, lambda member: member[0].path[depth]):
        inner = list(group)
        values[key] = _sql(inner[0][1]) if len(inner[0][0].path) == depth + 1 else _object(inner, depth + 1)
    present = " or ".join(f"({_sql(mapping)}) is not null" for _, mapping in members)
    return f"case when {present} then {{{', '.join(f'{literal(k)}: {v}' for k, v in values.items())}}} end"
