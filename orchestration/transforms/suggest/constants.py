"""Suggests a literal or a context value, for a target field that no input needs to fill."""

import re

from orchestration.sql.type_names import TEXT, kind
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.mappings import FieldMapping
from orchestration.transforms.suggest.matching.words import spaced

_LOADED = "(ingest(ed|ion)?|load(ed)?|process(ed|ing)|import(ed)?|etl|run( started)?)"
_CONTEXT = (
    (
        "run.started_at",
        rf"(.* )?({_LOADED} (at|on|time|timestamp|ts|date|datetime)|date {_LOADED})",
        0.85,
        "the run's time",
    ),
    ("pipeline.run_id", r"(.* )?(run|load|etl batch|ingestion) id", 0.85, "the run's id"),
    ("pipeline.id", r"pipeline( id| name)?", 0.85, "the project's name"),
    ("transform.name", r"transform(ation)?( id| name)?", 0.8, "the transform's name"),
    ("source.name", r"record source|source (name|table|system|dataset)", 0.7, "the input's name"),
    ("tenant.id", r"tenant( id| name)?", 0.9, "the spec's tenant"),
)


def constant_mapping(target: Field, *, has_tenant: bool) -> FieldMapping | None:
    if target.is_list or target.restricted:
        return None
    if len(target.options) == 1 and isinstance(value := target.options[0], bool | int | float | str):
        is_needed = target.required or len(target.path) == 1
        return (
            FieldMapping(target.name, "literal", None, 1.0, "The target allows no other value.", value=value)
            if is_needed
            else None
        )
    for key, pattern, confidence, what in _CONTEXT if len(target.path) == 1 else ():
        fits = target.type == TEXT or (key == "run.started_at" and kind(target.type) in ("date", "timestamp"))
        if fits and re.fullmatch(pattern, spaced(target.name)) and (has_tenant or key != "tenant.id"):
            return FieldMapping(
                target.name, "context", None, confidence, f"Its name asks for {what}.", value=key
            )
    values = target.items
    is_repeated = len(values) == len(target.values) and (len(values) >= 5 or target.name == "type")
    if is_repeated and target.type == TEXT and len(set(values)) == 1:
        return FieldMapping(
            target.name, "literal", None, 0.4, "Every example row has this value.", value=values[0]
        )
    return None
