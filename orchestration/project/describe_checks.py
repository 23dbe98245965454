"""Describes a manifest's tests and unit tests as `Check`s."""

import json
import re
from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from orchestration.core.project import Check, Node
from orchestration.core.storage import digest
from orchestration.errors import did_you_mean
from orchestration.project.logic import Logic
from orchestration.project.meta import merged_meta, nested
from orchestration.project.rules import config_logic
from orchestration.project.runner import Dbt

_TESTED_SOURCE = re.compile(r"source\('([^']+)', '([^']+)'\)")
_COLUMN_ARGUMENTS = ("column_name", "columns", "group_column", "period_column")
_NEAR_MISS = 0.8
_PER_ROW_TESTS = ("no_negative", "ceiling", "not_null")
_USUAL_CONFIG = {"where": None, "limit": None, "fail_calc": "count(*)", "warn_if": "!= 0", "error_if": "!= 0"}

EXPECTATIONS: dict[str, Callable[[dict[str, Any]], str]] = {
    "key_unique": lambda given: "1 row for each key",
    "no_negative": lambda given: "at least 0",
    "ceiling": lambda given: f"at most {given.get('max_value')}",
    "row_ratio": lambda given: f"within {_percent(given.get('tolerance', 0.02))} of the expected rows",
    "cell_completeness": lambda given: "no missing cell",
    "volatility": lambda given: f"within {_percent(given.get('tolerance', 0.3))} of the median",
}
"""Each expectation's threshold in words, from its arguments."""


def _percent(share: Any) -> str:
    return f"{share * 100:g}%" if isinstance(share, int | float) else str(share)


def _threshold(config: Any) -> str:
    if (config.fail_calc, config.warn_if, config.error_if) == ("count(*)", "!= 0", "!= 0"):
        return "no failing row"
    return f"{config.fail_calc} of failing rows: warn if {config.warn_if}, error if {config.error_if}"


def describe_checks(
    dbt: Dbt, nodes: dict[str, Node], parents_of: Callable[[Any], list[str]], logic: Logic
) -> list[Check]:
    by_id = {node.unique_id: node for node in nodes.values()}
    position = {name: index for index, name in enumerate(nodes)}
    checks = []
    tests = [entry for entry in dbt.manifest.nodes.values() if entry.resource_type == "test"]
    for test in [*tests, *dbt.manifest.unit_tests.values()]:
        is_runnable = test.resource_type == "unit_test" or test.config.enabled
        missing = None if is_runnable else _missing(test, dbt.manifest)
        if not is_runnable and missing is None:
            # What it tests is disabled.
            continue
        parents = parents_of(test)
        # A test that reads no table still gates the run, so it is shown on the last model.
        model = _tested(test, by_id, nodes) or nodes[max(parents or nodes, key=position.__getitem__)]
        describe = _unit_test if test.resource_type == "unit_test" else _data_test
        check = describe(test, model, parents, logic)
        check.path = dbt.shadow.original(test.original_file_path)
        if missing:
            kind, name = missing
            check.unresolved = f"there is no {kind} '{name}'. {did_you_mean(name, nodes)}"
            check.is_misspelt = bool(
                get_close_matches(name.lower(), map(str.lower, nodes), cutoff=_NEAR_MISS)
            )
        check.definition = logic.definitions.of_check(test, is_expectation=check.expectation)
        check.has_limit = getattr(test.config, "limit", None) is not None
        checks.append(check)
    _make_names_distinct(checks)
    return sorted(checks, key=lambda check: (position[check.model], check.name))


def _missing(test: Any, manifest: Any) -> tuple[str, str] | None:
    """Find the kind and name of a table that the test reads and the project lacks. dbt only warns of it."""
    packages = manifest.metadata.project_name, test.package_name
    for ref in test.refs:
        if manifest.resolve_ref(test, ref.name, ref.package, ref.version, *packages) is None:
            return "model", ref.name
    for source, table in test.sources:
        if manifest.resolve_source(source, table, *packages) is None:
            return "source", f"{source}.{table}"
    return None


def _tested(test: Any, by_id: dict[str, Node], nodes: dict[str, Node]) -> Node | None:
    attached = getattr(test, "attached_node", None) or getattr(test, "tested_node_unique_id", None)
    if attached in by_id:
        return by_id[attached]
    metadata = getattr(test, "test_metadata", None)
    source = _TESTED_SOURCE.search(str(metadata.kwargs.get("model"))) if metadata else None
    named = nested(test.config.meta, "dagster", "ref", "name")
    return nodes.get(".".join(source.groups()) if source else named or "")


def _unit_test(test: Any, model: Node, parents: list[str], logic: Logic) -> Check:
    definition = [part and part.to_dict() for part in (*test.given, test.expect, test.overrides)]
    tested = logic.template_of_id(test.depends_on.nodes[0]).version
    return Check(
        name=test.name,
        unique_id=test.unique_id,
        model=model.name,
        parents=sorted({*parents, *model.parents}),
        kind="unit",
        severity="error",
        rule=digest(definition, tested, model.rule),
        config={"rows": digest(definition)},
        path="",
        description=test.description,
    )


def _data_test(test: Any, model: Node, parents: list[str], logic: Logic) -> Check:
    metadata = getattr(test, "test_metadata", None)
    generic = metadata.name if metadata and not metadata.namespace else None
    arguments = json.loads(json.dumps(metadata.kwargs, default=str)) if metadata else {}
    called = json.dumps(arguments, sort_keys=True).replace('\\"', '"')
    arguments.pop("model", None)
    config = config_logic(test.config.to_dict())
    template = logic.template_of(test, f"{{{{ {called} {json.dumps(config, default=str)} }}}}")
    expectation = generic in EXPECTATIONS and logic.is_weirs(f"test_{generic}")
    columns = [
        str(column).strip('"')
        for key in _COLUMN_ARGUMENTS
        for column in (arguments[key] if isinstance(arguments.get(key), list) else [arguments.get(key)])
        if column
    ]
    whole_table = (test.config.limit, test.config.fail_calc, test.config.warn_if, test.config.error_if)
    per_period = generic in _PER_ROW_TESTS or (generic == "key_unique" and model.period in columns)
    has_own_name = not test.name.removeprefix("source_").startswith(
        f"{generic}_{model.name.replace('.', '_')}"
    )
    return Check(
        name=generic if generic and expectation and not has_own_name else test.name,
        unique_id=test.unique_id,
        model=model.name,
        parents=parents,
        kind="input" if model.is_source else "output",
        severity="warn" if str(test.config.severity).lower() == "warn" else "error",
        rule=digest(template.version, model.period, model.grain),
        path="",
        description=test.description,
        test=generic,
        package_test=f"{metadata.namespace}.{metadata.name}" if metadata and metadata.namespace else None,
        arguments=arguments,
        config={key: config[key] for key, usual in _USUAL_CONFIG.items() if config.get(key, usual) != usual},
        columns=columns,
        threshold=EXPECTATIONS[generic](arguments) if generic and expectation else _threshold(test.config),
        period_column=arguments.get("period_column") or model.period,
        grain=arguments.get("grain") or model.grain,
        expectation=expectation,
        period_local=bool(
            per_period
            and (expectation or (generic == "not_null" and not logic.redefines("test_not_null")))
            and model.period
            and parents == [model.name]
            and not test.config.store_failures
            and whole_table == (None, "count(*)", "!= 0", "!= 0")
        ),
        meta=json.loads(json.dumps(merged_meta(test.meta, test.config.meta), default=str)),
        raw_code=test.raw_code,
    )


def _make_names_distinct(checks: list[Check]) -> None:
    """Give the checks of each model distinct names of word characters, as Dagster needs."""
    for suffix in (lambda check: "_".join(check.columns), lambda check: digest(check.unique_id)[:6]):
        counts = Counter((check.model, check.name) for check in checks)
        for check in checks:
            name = f"{check.name}_{suffix(check)}" if counts[check.model, check.name] > 1 else check.name
            check.name = re.sub(r"[^A-Za-z0-9_]", "_", name)
