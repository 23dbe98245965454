"""The pattern library described from its own definitions: as data, and as the page docs/patterns.md."""

import json
from itertools import groupby
from typing import Any

import yaml

from orchestration.engines.choose import CLUSTERS, ENGINES
from orchestration.engines.translation import Translating
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.definition import Pattern
from orchestration.transforms.library.examples import Example, Rows, examples_of

_ROWS = {
    "same": "One row for each row",
    "fewer": "No more rows",
    "more": "No fewer rows",
    "any": "Any number of rows",
}
_TYPES = {"string": "text", "object": "mapping", "array": "list"}
_TRANSLATED = {
    engine.name: f"[{engine.title}]({translation.manual.removeprefix('docs/')})"
    for engine in list[Translating]([*ENGINES.values(), *CLUSTERS.values()])
    if (translation := engine.translation())
}
_LINKS = " and ".join(_TRANSLATED.values())
_INTRODUCTION = f"""\
# Patterns

A step of a [transform](transforms.md) uses one pattern. `weir patterns ID` prints a pattern's section, and
`weir patterns --markdown` prints this page, which is made from the folders in `patterns/`. The tests run
every example on it. [Writing a pattern](transforms.md#writing-a-pattern) says how to add one.

On {_LINKS}, a pattern whose runtime is `sql` runs in the engine. One whose runtime is
`python` runs on weir's machine, on a copy of its inputs.
"""


def engines(pattern: Pattern) -> str:
    """List a pattern's engines, with a note where its rows must leave one to reach Python."""
    is_copied = pattern.runtime == "python" and any(name in _TRANSLATED for name in pattern.engines)
    note = " (rows copied out)" if is_copied else ""
    return ", ".join(pattern.engines) + note


def parameters(pattern: Pattern) -> dict[str, dict[str, Any]]:
    schema = pattern.params.model_json_schema()
    return {
        name: {
            "type": _type_name(part),
            "required": name in schema.get("required", []),
            "default": part.get("default"),
            "description": part.get("description", ""),
        }
        for name, part in schema["properties"].items()
    }


def _type_name(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(map(str, schema["enum"]))
    if "anyOf" not in schema:
        kind = "object" if "$ref" in schema else schema.get("type", "any")
        return _TYPES.get(kind, kind)
    options = list(dict.fromkeys(_type_name(part) for part in schema["anyOf"] if part.get("type") != "null"))
    return "value" if len(options) > 2 else " or ".join(options)


def page(catalog: Catalog) -> str:
    patterns = catalog.all()
    index = [[found.family, f"[`{found.id}`](#{found.id})", found.summary] for found in patterns]
    parts = [_INTRODUCTION, _table(["Family", "Pattern", "Does"], index)]
    for family, members in groupby(patterns, key=lambda found: found.family):
        parts += [f"## {family.capitalize()} patterns\n", *map(section, members)]
    return "\n".join(parts)


def section(pattern: Pattern) -> str:
    facts = f"Version {pattern.version}. Runtime: {pattern.runtime}. Engines: {engines(pattern)}."
    output = f"Output: {pattern.output.description} {_ROWS[pattern.output.rows]}."
    parts = [f"### {pattern.id}\n", f"{pattern.description}\n", f"{facts}\n{output}\n"]
    rows = [
        [
            f"`{name}`",
            item["type"],
            "required" if item["required"] else _cell(item["default"], ""),
            item["description"],
        ]
        for name, item in parameters(pattern).items()
    ]
    if rows:
        parts.append(_table(["Parameter", "Type", "Default", "Meaning"], rows))
    return "\n".join(parts + [_example(pattern, example) for example in examples_of(pattern)])


def _example(pattern: Pattern, example: Example) -> str:
    step = yaml.safe_dump(
        [{pattern.id: example.params}],
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=100,
    )
    parts = [f"**{example.title}**\n", f"```yaml\n{step}```\n"]
    tables = {"An earlier run's input": example.earlier, "Input": example.input}
    tables |= {f"`{name}`": rows for name, rows in example.links.items()} | {"Output": example.expected}
    for label, rows in tables.items():
        if rows:
            parts += [f"{label}:\n", _rows(rows)]
    if example.failed_rules:
        parts.append(
            f"Quarantined: {', '.join(f'{n} by `{rule}`' for rule, n in example.failed_rules.items())}.\n"
        )
    return "\n".join(parts)


def _rows(rows: Rows) -> str:
    header = list(dict.fromkeys(name for row in rows for name in row))
    return _table(header, [[_cell(row.get(name), "NULL") for name in header] for row in rows])


def _cell(value: Any, null: str) -> str:
    is_plain = isinstance(value, str) and value and value == value.strip()
    return null if value is None else f"`{value if is_plain else json.dumps(value, ensure_ascii=False)}`"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
