"""Reads a model's reply as a spec, and holds it to the keys and the inputs that a generated one may have."""

import json
import re
from collections.abc import Mapping
from typing import Any

from orchestration.config.yaml import Place, parse_yaml
from orchestration.errors import WeirError, did_you_mean
from orchestration.sql.trees import find_name
from orchestration.transforms.acceptance import ACCEPTANCE, GENERATED
from orchestration.transforms.confinement import NotAllowed
from orchestration.transforms.generation.inputs import InputTable
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.inputs import Input

SHOWN = "reply"
_WORK = ("transformations", "mappings", "model", "quality", "materialization", "primary_key")
_KEYS = (
    *_WORK,
    "description",
    "inputs",
    "quarantine",
    "schema_policy",
    "schedule",
    "tags",
    "owner",
    "tenant",
)
_WEIRS_OWN = ("name", "stage", GENERATED, ACCEPTANCE)
_FENCE = re.compile(r"^[ \t]*```+[ \t]*(\w*)[ \t]*\r?$", re.MULTILINE)
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, and those that reorder text. With them, a reviewer would not see what runs."""


def read_reply(reply: str, name: str, inputs: list[InputTable]) -> tuple[dict[str, Any], Place]:
    """Return the spec's keys, with weir's own `name` and `inputs`, and their places in the reply's YAML."""
    data, place = parse_yaml(_yaml_in(reply), SHOWN)
    if not isinstance(data, dict) or not data:
        raise place.error("The reply holds no spec.", "Give one YAML mapping, with `transformations`.")
    if found := _UNSEEN.search("".join(_texts(data))):
        raise place.error(f"The reply holds the hidden character {json.dumps(found[0])}.", "Leave it out.")
    data = {key: value for key, value in data.items() if key not in _WEIRS_OWN}
    for key in data:
        if key not in _KEYS:
            cause = f"A generated spec may not have the key '{key}'."
            raise NotAllowed(cause, place=place / key, fix=did_you_mean(key, _KEYS))
    if not any(data.get(key) for key in _WORK):
        raise place.error("This spec does nothing.", "Give it `transformations` or `mappings`.")
    start = {"name": name} | {key: data.pop(key) for key in ("description",) if key in data}
    return start | {"inputs": _inputs(data.pop("inputs", None), inputs, place / "inputs")} | data, place


def _yaml_in(reply: str) -> str:
    """Take the spec from among a model's reasoning and remarks."""
    answer = reply.rpartition("</think>")[2]
    fences = list(_FENCE.finditer(answer))
    if len(fences) % 2:
        raise WeirError("The reply ends inside a ``` block.", place=SHOWN, fix="Give the whole block.")
    pairs = zip(fences[::2], fences[1::2], strict=True)
    blocks = [
        answer[start.end() + 1 : end.start()]
        for start, end in pairs
        if start[1].lower() in ("", "yaml", "yml", "json")
    ]
    if len(blocks) > 1 or (fences and not blocks):
        raise WeirError(f"The reply has {len(blocks)} YAML blocks.", place=SHOWN, fix="Give exactly one.")
    return blocks[0] if blocks else answer


def _inputs(written: Any, inputs: list[InputTable], place: Place) -> dict[str, Any]:
    """A reply may give the user's inputs other aliases, another order or a watermark, and can add none."""
    tables = {item.alias: item.table for item in inputs}
    if not written:
        return tables
    if not isinstance(written, Mapping):
        raise place.error("`inputs` is not a mapping of aliases to tables.", "Leave `inputs` out.")
    known, kept = tables | {table: table for table in tables.values()}, {}
    for alias, item in written.items():
        given = validate(Input, item, place / alias)
        if (found := find_name(given.ref or given.source or "", known)) is None:
            raise NotAllowed(
                f"'{given.ref or given.source}' is none of the inputs that this spec may read.",
                place=place / alias,
                fix=f"Leave `inputs` out. They are {', '.join(tables)}.",
            )
        table = known[found]
        how = given.model_dump(exclude={"ref", "source"}, exclude_defaults=True)
        kept[alias] = {"source" if "." in table else "ref": table} | how if how else table
    return kept


def _texts(part: Any) -> list[str]:
    if isinstance(part, dict | list):
        items = [*part, *part.values()] if isinstance(part, dict) else part
        return [text for item in items for text in _texts(item)]
    return [part] if isinstance(part, str) else []
