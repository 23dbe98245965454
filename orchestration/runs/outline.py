"""The outline of a project that each ledger keeps, so that two generations can be compared without their files."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from orchestration.core.ledger import Ledger
from orchestration.core.project import Check, Node, Project
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.project.meta import nested

_FORMAT = 1
_UNIQUE_TESTS = {
    "unique": "column_name",
    "key_unique": "columns",
    "unique_combination_of_columns": "combination_of_columns",
    "expect_column_values_to_be_unique": "column_name",
    "expect_compound_columns_to_be_unique": "column_list",
}
"""The argument that names the key, by the name of the test without its package."""


class Key(msgspec.Struct):
    """Columns that should identify a row."""

    columns: list[str]
    source: str
    """`tested` or `declared`."""


class ModelOutline(msgspec.Struct, omit_defaults=True):
    """What the project said of one table."""

    path: str = ""
    code: str | None = None
    """The text that built the table, before Jinja, which may put secrets into it. None if it is not known."""
    owner: str | None = None
    serving: bool = False
    keys: list[Key] = []
    lookback: int | None = None
    """How many earlier periods a period reads. None unless the model may be built by period."""


class CheckOutline(msgspec.Struct, omit_defaults=True):
    """The definition of a test, a unit test or an enforced constraint."""

    name: str
    model: str
    kind: str = "test"
    """`test`, `unit` or `constraint`."""
    test: str | None = None
    columns: list[str] = []
    severity: str = "error"
    settings: dict[str, Any] = {}
    """Its arguments and its config."""
    rule: str = ""


@dataclass
class Outline:
    models: dict[str, ModelOutline] = field(default_factory=dict)
    checks: list[CheckOutline] = field(default_factory=list)
    unbuilt: dict[str, str] = field(default_factory=dict)
    """The rule of each model that a selection left wholly or partly unbuilt under it."""
    refreshed: dict[str, str] = field(default_factory=dict)
    """For each table that keeps history: the run that last built it from nothing. Lineage's assessment enters it."""
    by_target: dict[str, dict[str, bool]] = field(default_factory=dict)
    """In a preview on another target's base, by that base's run: the tables that the two targets make differently,
    each with whether it is otherwise as it was."""
    format: int = _FORMAT

    def model(self, name: str) -> ModelOutline:
        return self.models.get(name) or ModelOutline()


def outline_of(ledger: Ledger) -> Outline:
    """Read a ledger's outline. It is empty where the ledger has none, as one of format 1 has not."""
    try:
        return StoredFormat(Outline, _FORMAT).load(ledger.outline, "the ledger's outline")
    except DamagedError:
        return Outline()


def record_outline(project: Project, ledger: Ledger) -> None:
    """Enter the project's outline in a ledger whose tables have been built."""
    earlier = outline_of(ledger)
    models = {name: _model(node) for name, node in project.nodes.items() if name in ledger.tables}
    for name, model in models.items():
        rules = {part.rule for part in ledger.tables[name].slices.values()}
        if rules and project.nodes[name].rule not in rules:
            # A selection left it out, so its table is still that of the earlier code.
            model.code, model.lookback = earlier.model(name).code, None
    refreshed = {name: run for name, run in earlier.refreshed.items() if name in models}
    unbuilt = {node.name: node.rule for node in project.models if _is_unbuilt(node, ledger)}
    checks = [check for check in project.checks if check.model in models and not check.unresolved]
    for check in checks:
        argument = _UNIQUE_TESTS.get((check.test or check.package_test or "").rpartition(".")[2])
        if argument and (key := _names(check.arguments.get(argument) or check.arguments.get("column_name"))):
            models[check.model].keys.append(Key(key, "tested"))
    constraints = [each for name in models for each in _constraints(project.nodes[name])]
    ledger.outline = msgspec.to_builtins(
        Outline(models, [*map(_check, checks), *constraints], unbuilt, refreshed)
    )


def record_targets(ledger: Ledger, base: Ledger, tables: dict[str, bool]) -> None:
    """Enter what a preview's target makes differently from that of its base."""
    ledger.outline = ledger.outline | {"by_target": {base.run_id: tables}}


def _is_unbuilt(node: Node, ledger: Ledger) -> bool:
    table = ledger.tables.get(node.name)
    return any(part.rule != node.rule for part in table.slices.values()) if table else node.has_table


def _model(node: Node) -> ModelOutline:
    keys = [each["columns"] for each in node.constraints if each["type"] in ("primary_key", "unique")]
    # A snapshot has a row for each version of its key.
    versions = [nested(node.config, "snapshot_meta_column_names", "dbt_valid_from") or "dbt_valid_from"]
    if unique_key := _names(node.config.get("unique_key")):
        keys.append(unique_key + (versions if node.kind == "snapshot" else []))
    keys.append(node.landing.get("key"))
    return ModelOutline(
        node.path,
        node.raw_code or None,
        node.owner,
        bool(node.settings.get("serving")),
        [Key(names, "declared") for names in map(_names, keys) if names],
        node.lookback if node.period and not node.whole_because else None,
    )


def _names(given: object) -> list[str]:
    """Read the names in a list, or in a text that separates them by commas. An expression names no column."""
    parts = given.split(",") if isinstance(given, str) else given if isinstance(given, list | tuple) else []
    return [str(part).strip().strip('"') for part in parts]


def _check(check: Check) -> CheckOutline:
    settings = {
        name: value for name, value in check.arguments.items() if name != "column_name"
    } | check.config
    if nested(check.meta, "weir", "skip_when_empty"):
        settings["skip_when_empty"] = True
    kind = "unit" if check.kind == "unit" else "test"
    test = check.test or check.package_test
    return CheckOutline(
        check.name, check.model, kind, test, check.columns, check.severity, settings, check.rule
    )


def _constraints(node: Node) -> list[CheckOutline]:
    if not nested(node.config, "contract", "enforced"):
        return []
    return [CheckOutline("contract", node.name, "constraint", "contract")] + [
        CheckOutline(
            f"{each['type']} constraint" + f" ({', '.join(each['columns'])})" * bool(each["columns"]),
            node.name,
            "constraint",
            each["type"],
            _names(each["columns"]),
            settings={"expression": each["expression"]} if each["expression"] else {},
        )
        for each in node.constraints
    ]
