"""Validates a project's `meta.weir` and `vars.weir`, and reports each key that weir would not act on."""

from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from orchestration.config.settings import (
    CheckSettings,
    ColumnDrift,
    ColumnSettings,
    LandingSettings,
    Level,
    ModelSettings,
    ProjectSettings,
    SourceSettings,
)
from orchestration.config.validation import M, validate
from orchestration.config.yaml import Place
from orchestration.core.checks import DRIFT
from orchestration.core.problems import Problem, Problems
from orchestration.core.project import Check, Node
from orchestration.errors import WeirError
from orchestration.project.meta import nested

_Finding = tuple[str, str, bool]
"""A cause, a fix, and whether it stops the run."""

_DAGSTER_KEYS = ("asset_key", "auto_materialize_policy", "group", "owners")
_INSTEAD_OF_DAGSTER_KEYS = {
    "freshness_check": "Give its sources dbt's `freshness`, which weir evaluates as a check.",
    "freshness_policy": "Give its sources dbt's `freshness`, which weir evaluates as a check.",
    "has_self_dependency": "Remove it: weir sees from the SQL whether a model reads its own table.",
    "partitions_def": "Give the model `meta.weir.period`, from which its partitions follow.",
}


def validated(model: type[M], given: Any, owner: str, place: str) -> M:
    """Validate the keys of a `meta.weir` that the model has, and skip any others."""
    if isinstance(given, dict):
        given = {key: value for key, value in given.items() if key in model.model_fields}
    return validate(model, {} if given is None else given, Place(place, 0), f"meta.weir of {owner}")


def landing_settings(given: Any, table: str, place: str) -> dict[str, Any]:
    """Validate a landing table's settings, refusing any unknown key, and return those that landing reads."""
    settings = validate(
        LandingSettings, {} if given is None else given, Place(place, 0), f"meta.weir of {table}"
    )
    read = settings.model_dump(exclude_unset=True, exclude={"owner", "classification", "drift"})
    if read.get("severity", {}).pop(DRIFT, None) and not read["severity"]:
        del read["severity"]
    return read | ({"restricted": ["*"]} if settings.classification == "restricted" else {})


def _given_drift(drift: ColumnDrift | None) -> dict[str, Any] | None:
    return None if drift is None else drift.model_dump(exclude_unset=True, exclude_none=True)


def _apply_drift(node: Node) -> None:
    given = node.meta.get("weir")
    model = LandingSettings if node.origin == "landing" else SourceSettings
    settings = validated(model, given, node.name, node.path)
    node.drift = _given_drift(settings.drift)
    if isinstance(settings, LandingSettings) and (severity := settings.severity.get("drift")):
        node.drift = {"severity": severity} | (node.drift or {})
    for name, column in node.columns.items():
        own = validated(ColumnSettings, nested(column, "meta", "weir"), f"{node.name}.{name}", node.path)
        if (drift := _given_drift(own.drift)) is not None:
            node.column_drift[name.strip().strip('"').lower()] = drift


def column_classifications(node: Node) -> dict[str, Level]:
    """Return the classification of each column that declares one."""
    found: dict[str, Level] = {}
    for name, column in node.columns.items():
        if (given := (column.get("meta") or {}).get("weir")) is not None:
            settings = validated(ColumnSettings, given, f"{node.name}.{name}", node.path)
            if "classification" in given:
                found[name.strip().strip('"')] = settings.classification
    return found


def declared_restricted(node: Node, columns: Iterable[str]) -> set[str]:
    """Keep the columns that say so, or else whose table does. Lineage also knows what a column inherits."""
    declared = {name.lower(): level for name, level in column_classifications(node).items()}
    default = str(node.settings.get("classification")).lower()
    return {column for column in columns if declared.get(column.lower(), default) == "restricted"}


def apply_settings(node: Node, problems: Problems) -> None:
    """Validate the settings of the node and of its columns, and copy them to the node's fields."""
    given, model = node.meta.get("weir"), SourceSettings if node.is_source else ModelSettings
    with problems.collecting(node.name):
        if node.origin == "landing":
            node.landing = landing_settings(given, node.name, node.path)
            node.period, node.grain = node.landing.get("period"), node.landing.get("grain", node.grain)
        else:
            settings = validated(model, given, node.name, node.path)
            node.period = None if node.origin == "external" else settings.period
            node.grain, node.lookback, node.refresh = settings.grain, settings.lookback, settings.refresh
            if "keeps_history" in settings.model_fields_set:
                node.keeps_history = settings.keeps_history
        _apply_drift(node)
    with problems.collecting(node.name):
        restricted = [name for name, level in column_classifications(node).items() if level == "restricted"]
        if node.origin == "landing" and restricted:
            node.landing.setdefault("restricted", restricted)
    found = [*_misspelt_section(node.meta, node.name), *_unread_dagster_keys(node)]
    if node.origin != "landing":
        found += _unknown_keys(given, model.model_fields, f"meta.weir of {node.name}")
    for name, column in node.columns.items():
        meta, owner = column["meta"], f"{node.name}.{name}"
        found += _misspelt_section(meta, owner)
        found += _unknown_keys(meta.get("weir"), ColumnSettings.model_fields, f"meta.weir of {owner}")
    _note(problems, found, node.name, node.path)


def project_settings(declared: Any, project_name: str, problems: Problems, *overrides: Any) -> dict[str, Any]:
    """Validate `vars.weir`, and return every setting, with its default if it is not given or not valid.

    `overrides` are its values in the other places where dbt takes variables. They apply in turn, key by key.
    """
    settings = ProjectSettings().model_dump()
    given: dict[str, Any] = {}
    for layer in filter(None, [declared, *overrides]):
        if not isinstance(layer, dict):
            cause, fix = f"The variable `weir` is {layer!r}.", "Give a mapping: {keep_generations: 5}."
            problems.add(Problem(None, cause, fix, True, "vars"))
            return settings
        given |= layer
    for key in sorted(settings.keys() & given.keys()):
        try:
            valid = validate(ProjectSettings, {key: given[key]}, Place("vars", 0), "vars.weir")
            settings[key] = _given_drift(valid.drift) if key == DRIFT else getattr(valid, key)
        except WeirError as error:
            # Only the sensor and the schedules read these, so a wrong one stops no run.
            stops = key not in ("settle_seconds", "backfill_cron")
            problems.add(Problem(None, error.cause, error.fix, stops, error.place))
    # In a project that is itself named weir, this is also where its own variables are scoped.
    if project_name != "weir":
        _note(problems, _unknown_keys(given, settings, "vars.weir"), None, "vars")
    return settings


def note_unread_settings(checks: list[Check], exposures: Iterable[Any], problems: Problems) -> None:
    """Report the keys of tests and of dbt's exposures that weir does not read."""
    for check in checks:
        given, where = check.meta.get("weir"), f"meta.weir of the test {check.name}"
        _note(problems, _unknown_keys(given, CheckSettings.model_fields, where), check.model, check.path)
        given, where = check.meta.get("dagster"), f"meta.dagster of the test {check.name}"
        unread = ((cause, fix, False) for cause, fix, _ in _unknown_keys(given, ["ref"], where))
        _note(problems, unread, check.model, check.path)
    for exposure in exposures:
        given, where = exposure.meta.get("weir"), f"meta.weir of the exposure {exposure.name}"
        _note(problems, _unknown_keys(given, (), where), None, exposure.original_file_path)


def _note(problems: Problems, found: Iterable[_Finding], model: str | None, place: str) -> None:
    for cause, fix, blocking in found:
        problems.add(Problem(model, cause, fix, blocking, place))


def _unknown_keys(given: Any, known: Collection[str], where: str) -> Iterator[_Finding]:
    """Find the unknown keys. A near miss blocks, since its author relies on it. Any other gets a notice."""
    for key in (str(key) for key in given if key not in known) if isinstance(given, dict) else ():
        meant = get_close_matches(key.lower().replace("-", "_"), known, n=1, cutoff=0.7)
        if meant and key not in ModelSettings.model_fields:
            yield f"{where}: unknown key '{key}'.", f"Did you mean '{meant[0]}'?", True
        else:
            cause = f"{where} has the key '{key}', which weir does not act on there."
            yield cause, f"It reads: {', '.join(sorted(known)) or 'no key'}.", False


def _unread_dagster_keys(node: Node) -> Iterator[_Finding]:
    """Find the keys of `meta.dagster` that change nothing in Dagster under weir."""
    given, where = node.meta.get("dagster"), f"meta.dagster of {node.name}"
    for key in (key for key in given if key not in _DAGSTER_KEYS) if isinstance(given, dict) else ():
        fix = _INSTEAD_OF_DAGSTER_KEYS.get(key) or f"It reads: {', '.join(_DAGSTER_KEYS)}."
        yield f"{where} has the key '{key}', which weir does not act on.", fix, False
    if (policy := nested(node.meta, "dagster", "auto_materialize_policy")) is None:
        return
    if node.is_source:
        fix = "The sensor landing_files starts a run when files arrive. Give the policy to the models."
        yield f"{where} has an auto_materialize_policy, which weir does not act on for a source.", fix, False
    elif policy not in ({"type": "eager"}, {"type": "lazy"}):
        fix = "Write {type: eager} or {type: lazy}."
        yield f"{where}: weir acts only on the type eager or lazy of auto_materialize_policy.", fix, False


def _misspelt_section(meta: dict[str, Any], owner: str) -> Iterator[_Finding]:
    """Find settings under a key such as `wier` or `Weir`, where nothing would read them."""
    known = ModelSettings.model_fields | CheckSettings.model_fields
    for key, value in meta.items():
        is_near = key != "weir" and sorted(key.lower()) == sorted("weir")
        if is_near and isinstance(value, dict) and value.keys() & known:
            yield f"meta of {owner}: unknown key '{key}'.", "Did you mean 'weir'?", True
