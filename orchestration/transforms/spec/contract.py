"""What OLC asks of a contract as a document, and the keys of a spec that weir does not act on."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from orchestration.config.yaml import Place
from orchestration.transforms.spec.base import IGNORED
from orchestration.transforms.spec.model import Spec

_SEMANTIC_VERSION = re.compile(r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?")
_NAMESPACED = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)+")
_WORK = (
    "model",
    "source",
    "transformations",
    "mappings",
    "quality",
    "materialization",
    "primary_key",
    "external_logic",
)


def require_valid_contract(spec: Spec, place: Place) -> None:
    """Refuse a document that is not a contract. `contract_notes` has the faults that are only reported."""
    if not spec.is_contract:
        return
    if not re.match(r"v?\d", str(spec.version)):
        raise (place / "version").error(
            f"The contract's version is not a version number: '{spec.version}'.",
            "Write it as MAJOR.MINOR.PATCH, such as 1.0.0.",
        )
    if "info" in spec.model_fields_set and spec.model_fields_set.isdisjoint(_WORK):
        raise place.error(
            "This contract has no `model`, so it says nothing about its data.",
            "Add `model: {fields: [{name: id, type: integer}]}`, with an entry for each column.",
        )
    if not isinstance(spec.extensions, dict | None):
        raise (place / "extensions").error(
            "`extensions` is not a mapping.", "Give each extension a key, such as `com.example.retention`."
        )
    for key in spec.extensions or {}:
        if not _NAMESPACED.fullmatch(key):
            raise (place / "extensions" / key).error(
                f"The extension '{key}' has no namespace.",
                f"Put your organization's before it, as `com.example.{key}`.",
            )


def contract_notes(spec: Spec, place: Place) -> Iterator[str]:
    """Say where OLC's own tools would refuse a contract that weir can run."""
    if not spec.is_contract:
        return
    if not _SEMANTIC_VERSION.fullmatch(str(spec.version)):
        yield f"{place / 'version'}: OLC asks for a version of three numbers, such as 1.0.0."
    for key, present in (("model", "model" in spec.model_fields_set), ("info.title", spec.info.title)):
        if not present:
            yield f"{place}: OLC asks for `{key}`, which this contract lacks."


def ignored_keys(part: Any, path: str = "") -> Iterator[str]:
    """Give the path of each key that is written in a part of a spec, and marked `Ignored`."""
    if isinstance(part, list):
        for item in part:
            yield from ignored_keys(item, path)
    elif isinstance(part, BaseModel):
        for name, field in type(part).model_fields.items():
            value, key = getattr(part, name), f"{path}{field.alias or name}"
            if field.description != IGNORED:
                yield from ignored_keys(value, f"{key}.")
            elif value not in (None, [], {}):
                yield key
