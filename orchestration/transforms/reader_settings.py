"""What a contract says of how to read its source's files, as settings of landing's reader."""

import json
from typing import Any

from orchestration.core.project import Node
from orchestration.landing.spec import TableSpec
from orchestration.transforms.spec.load import Transform


def source_settings(transform: Transform) -> dict[str, Any]:
    source = transform.spec.source
    if source is None:
        return {}
    is_fixed_width = str(source.format).lower() == "fixed_width" or bool(source.options.columns)
    settings = source.options.settings(is_fixed_width=is_fixed_width)
    if not is_fixed_width:
        return settings
    positions = {item.name: [item.start - 1, item.start - 1 + item.width] for item in source.options.columns}
    return settings | {"positions": positions or _ranges(transform)}


def _ranges(transform: Transform) -> dict[str, list[int]]:
    ranges = {}
    for item in transform.fields:
        match item.field.range:
            case None:
                continue
            case [int(start), int(end)] if 0 <= start < end:
                ranges[item.field.name] = [start, end]
            case _:
                raise (item.place / "range").error(
                    f"The range of '{item.field.name}' is not a start and a greater end.",
                    "Count from 0: `range: [0, 8]` is the first eight characters.",
                )
    if not ranges:
        raise (transform.place / "source" / "format").error(
            "The source has a fixed width, and nothing says where its columns are.",
            "Give each field a `range`, such as [0, 8], or list them in `source.options.columns`.",
        )
    return ranges


def require_landed_alike(transform: Transform, node: Node) -> None:
    """Refuse a landing table that is not read as the contract says. Other models share it, so its settings rule."""
    if node.origin != "landing" or not (settings := source_settings(transform)):
        return
    wanted = TableSpec.from_source(node.identifier, {}, settings, str(transform.place / "source"))
    landed = TableSpec.of_node(node)
    if differing := {key: settings[key] for key in settings if getattr(wanted, key) != getattr(landed, key)}:
        listed = ", ".join(f"{key}: {json.dumps(value)}" for key, value in differing.items())
        raise (transform.place / "source").error(
            f"The contract says how to read its files, and '{node.name}' is not landed that way.",
            f"In {node.path}, add to that table's meta.weir: {{{listed}}}.",
        )
