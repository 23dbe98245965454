"""The columns that a spec names outside its model, found before any step is compiled."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.errors import WeirError
from orchestration.sql.trees import Expr
from orchestration.transforms.compiler.parsing import parse_expression, parse_query
from orchestration.transforms.spec.load import Transform

_LABELS = {"name", "description", "category", "severity", "phase"}
_WRITE_THEIR_FIELD = ("derive", "lookup", "bucket", "json_extract", "date_diff")


@dataclass(frozen=True)
class Mentions:
    named: dict[str, str]
    """Each name that a step, rule, mapping or key reads or writes: its spelling, by its lower case."""
    written: set[str]
    """Those that a step or mapping makes, in lower case."""


def mentions(transform: Transform) -> Mentions:
    spec, source = transform.spec, transform.spec.source
    parts: list[Any] = [
        [use.params for use in transform.steps],
        spec.mappings,
        spec.quality,
        spec.primary_key,
    ]
    parts += [item.field.rules for item in transform.fields]
    parts += [source.watermark_field, source.cdc_op_field, source.cdc_timestamp_field] if source else []
    texts = list(_texts(parts))
    trees = [tree for text in texts if (tree := _parsed(text))]
    written = [found.alias for tree in trees for found in tree.find_all(exp.Alias)] + list(spec.mappings)
    for use in transform.steps:
        keys = ("output", "to", "to_name", *(["field"] if use.pattern.id in _WRITE_THEIR_FIELD else []))
        written += _texts([getattr(use.params, key, None) for key in keys])
        written += getattr(use.params, "mappings", {}).values() if use.pattern.id == "rename" else ()
    read = [part.name for tree in trees for found in tree.find_all(exp.Column) for part in found.parts]
    return Mentions({name.lower(): name for name in (*texts, *written, *read)}, set(map(str.lower, written)))


def _texts(part: Any) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, BaseModel):
        yield from _texts([getattr(part, name) for name in sorted(part.model_fields_set - _LABELS)])
    elif isinstance(part, dict):
        yield from _texts([*part, *part.values()])
    elif isinstance(part, list):
        for item in part:
            yield from _texts(item)


def _parsed(text: str) -> Expr | None:
    """Read a parameter as SQL, if it is that. Its own step reports a fault in it."""
    is_query = (
        text.lstrip("( \n").lower().startswith(("select", "with", "from", "pivot", "unpivot", "--", "/*"))
    )
    for parse in (parse_query, parse_expression) if is_query else (parse_expression,):
        with suppress(WeirError):
            return parse(text, Place(""))
    return None
