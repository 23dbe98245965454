"""Writes docs/settings.md and docs/settings.schema.json from `orchestration.config.settings`.

Run it after changing a setting: `python -m scripts.settings_reference`.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from orchestration.config import settings

DOCS = Path(__file__).resolve().parents[1] / "docs"

INTRODUCTION = """\
# Settings

<!-- scripts/settings_reference.py writes this page from orchestration/config/settings.py. -->

Every setting is optional. Most go under `meta.weir` of a dbt model, source table, column or test,
so plain dbt ignores them.

| Settings of | Go under |
|---|---|
| [The project](#the-project) | `vars.weir`, in `dbt_project.yml` or in `--vars` |
| [Models](#models), seeds and snapshots | `config.meta.weir` of the model, or `+meta.weir` of its folder |
| [Landing tables](#landing-tables) | `config.meta.weir` of the source `landing`, or of one of its tables |
| [Other sources](#other-sources) | `config.meta.weir` of the source, or of one of its tables |
| [Columns](#columns) | `config.meta.weir` of the column |
| [Tests](#tests) | `config.meta.weir` of the data test |

A source's settings hold for each of its tables, and a table's own overrule them key by key.
Exposures have no settings.
Other pages list the keys of [a transform's spec](transforms.md),
[the `lineage` folder](release.md) and [a Trino target](trino.md).

## Mistakes

weir checks the settings when it reads the project, before it builds anything. `weir doctor` lists the mistakes.

| Mistake | Result |
|---|---|
| A wrong value | Stops the run. A wrong `settle_seconds` gets a notice, and its default applies |
| A near miss of a key, such as `calssification`, or of `weir` itself | Stops the run |
| Any other unknown key | Gets a notice. On a landing table it stops the run |

[settings.schema.json](settings.schema.json) is a JSON Schema for dbt's properties files and for the `vars` of
`dbt_project.yml`. To have an editor complete and check the settings, copy it into your project
and start a file with a line such as this:

```yaml
# yaml-language-server: $schema=../settings.schema.json
```
"""

SECTIONS: list[tuple[str, type[settings.Settings], str, str]] = [
    (
        "The project",
        settings.ProjectSettings,
        "See [generations](concepts.md) and [the sensor](dagster.md).",
        """\
vars:
  weir: {keep_generations: 5, settle_seconds: 30}
""",
    ),
    (
        "Models",
        settings.ModelSettings,
        "See [periods](periods.md), [staleness](staleness.md), [releases](release.md) and [lineage](lineage.md).",
        """\
models:
  - name: region_revenue
    config:
      meta:
        weir:
          period: month
          lookback: 1
          owner: finance
          release:
            audiences: [partners]
            small_groups: {count: customers, k: 5}
""",
    ),
    (
        "Landing tables",
        settings.LandingSettings,
        "See [landing](landing.md). `weir apply --read NAME=VALUE` takes the same settings for reading a file.",
        """\
sources:
  - name: landing
    tables:
      - name: readings
        config:
          meta:
            weir:
              period: month
              key: [meter_id, month]
              separator: ";"
              decimal: ","
              rename: {Zählerstand: index}
              severity: {type_drift: error}
""",
    ),
    (
        "Other sources",
        settings.SourceSettings,
        "See [your own project](your-project.md).",
        """\
sources:
  - name: crm
    config:
      meta:
        weir: {owner: sales, classification: internal}
    tables:
      - name: accounts
""",
    ),
    (
        "Columns",
        settings.ColumnSettings,
        "See [releases](release.md).",
        """\
models:
  - name: customers
    columns:
      - name: email
        config:
          meta:
            weir: {classification: restricted}
""",
    ),
    (
        "Tests",
        settings.CheckSettings,
        "See [checks](checks.md).",
        """\
models:
  - name: refunds
    data_tests:
      - row_ratio:
          config:
            meta:
              weir: {skip_when_empty: true}
""",
    ),
]
"""Each section's title, model, pointer to other pages and example."""

_TYPE_NAMES = {"string": "text", "object": "mapping"}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        """Allow one item in place of a `OneOrList`."""
        inner = super().function_before_schema(schema)
        return {"anyOf": [inner, inner["items"]]} if inner.get("type") == "array" else inner

    def model_schema(self, schema: Any) -> dict[str, Any]:
        """Allow a severity, or true or false, in place of the drift settings."""
        inner = super().model_schema(schema)
        if issubclass(schema["cls"], settings.ColumnDrift):
            inner["anyOf"] = [
                {"type": inner.pop("type")},
                {"type": "boolean"},
                inner["properties"]["severity"],
            ]
        return inner


def _holding(**properties: Any) -> dict[str, Any]:
    return {"properties": properties}


def _each(item: dict[str, Any]) -> dict[str, Any]:
    return {"items": item}


def _with_meta(model: str, **others: Any) -> dict[str, Any]:
    meta = _holding(weir={"$ref": f"#/$defs/{model}"})
    return _holding(meta=meta, config=_holding(meta=meta), **others)


def schema() -> dict[str, Any]:
    """Return the JSON Schema of weir's settings within a dbt YAML file. It leaves dbt's own keys unchecked."""
    _, found = models_json_schema(
        [(model, "validation") for _, model, _, _ in SECTIONS], schema_generator=_Generator
    )
    tests = _each({"additionalProperties": _with_meta("CheckSettings")})
    columns = _each(_with_meta("ColumnSettings", data_tests=tests, tests=tests))

    def table(model: str) -> dict[str, Any]:
        return _with_meta(model, columns=columns, data_tests=tests, tests=tests)

    def source(model: str) -> dict[str, Any]:
        return _with_meta(model, tables=_each(table(model)))

    is_landing = _holding(name={"const": "landing"})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "weir's settings in a dbt project",
        "properties": {
            "vars": _holding(weir={"$ref": "#/$defs/ProjectSettings"}),
            **dict.fromkeys(("models", "seeds", "snapshots"), _each(table("ModelSettings"))),
            "sources": _each(
                {"if": is_landing, "then": source("LandingSettings"), "else": source("SourceSettings")}
            ),
            "data_tests": _each(_with_meta("CheckSettings")),
        },
        **found,
    }


def _type(part: dict[str, Any]) -> str:
    """Say in words which values a part of the schema takes."""
    if "anyOf" in part:
        return _type(part["anyOf"][0])
    if "$ref" in part:
        return "severity, boolean or mapping" if part["$ref"].endswith("Drift") else "mapping"
    if "enum" in part:
        *others, last = (f"`{value}`" for value in part["enum"])
        return f"{', '.join(others)} or {last}"
    if isinstance(part["type"], list):
        return " or ".join(_TYPE_NAMES[name] for name in part["type"])
    if part["type"] == "array":
        return f"list of {_type(part['items'])}"
    if isinstance(values := part.get("additionalProperties"), dict):
        keys = part.get("propertyNames", {})
        return f"mapping{' of ' + _type(keys) if 'enum' in keys else ''} to {_type(values)}"
    limits = [
        f"{word} {part[key]:g}" for word, key in (("from", "minimum"), ("to", "maximum")) if key in part
    ]
    return " ".join([_TYPE_NAMES.get(part["type"], part["type"]), *limits])


def _rows(name: str, definitions: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, part in definitions[name]["properties"].items():
        default = part.get("default")
        shown = "none" if default in (None, [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
        if key in definitions[name].get("required", ()):
            shown = "required"
        yield f"| `{prefix}{key}` | {_type(part)} | {shown} | {part['description']} |"
        is_listed_above = key == "drift" and name != "ProjectSettings"
        if (nested := part.get("anyOf", [part])[0].get("$ref")) and not is_listed_above:
            yield from _rows(nested.rpartition("/")[2], definitions, f"{prefix}{key}.")


def page() -> str:
    """Return the reference of all settings, in Markdown."""
    definitions, parts = schema()["$defs"], [INTRODUCTION]
    for title, model, see, example in SECTIONS:
        rows = "\n".join(_rows(model.__name__, definitions))
        parts += [
            f"## {title}\n\n{model.__doc__} {see}\n",
            f"```yaml\n{example}```\n",
            f"| Key | Type | Default | Meaning |\n|---|---|---|---|\n{rows}\n",
        ]
    return "\n".join([*parts, "Wherever a list is asked for, one item alone needs no brackets.\n"])


if __name__ == "__main__":
    (DOCS / "settings.md").write_text(page(), encoding="utf-8")
    (DOCS / "settings.schema.json").write_text(json.dumps(schema(), indent=2) + "\n", encoding="utf-8")
