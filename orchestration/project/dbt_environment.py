"""The `DBT_*` and `DBT_ENGINE_*` variables, through which dbt takes nearly any flag."""

import contextlib
import os
from collections.abc import Iterator

PATH_VARIABLE = "WEIR_DATABASE_PATH"
"""Where dbt finds the file of the candidate that it is to build in."""

_CHOOSE_THE_PROJECT = ("PROFILES_DIR", "PROFILE", "TARGET")
_CHANGE_RESULTS = ["EMPTY", "SAMPLE", "EVENT_TIME_START", "EVENT_TIME_END", "STORE_FAILURES"]
_CHANGE_RESULTS += ["WARN_ERROR", "WARN_ERROR_OPTIONS"]
_SELECT = ("RESOURCE_TYPES", "EXCLUDE_RESOURCE_TYPES")
_NOT_ACTED_ON = {
    **dict.fromkeys(
        ("DEFER", "DEFER_TO_STATE", "FAVOR_STATE", "FAVOR_STATE_MODE"),
        "weir builds what a selection reads, and defers to no other run",
    ),
    "FAIL_FAST": "weir evaluates every check before it decides",
    "INDIRECT_SELECTION": "weir evaluates every check on what it builds",
}
_OFF = ("", "0", "false", "f", "no", "n", "off")


def _names(flag: str) -> tuple[str, str]:
    """In dbt's order of preference."""
    return f"DBT_ENGINE_{flag}", f"DBT_{flag}"


def value(flag: str) -> str | None:
    return next(filter(None, map(os.environ.get, _names(flag))), None)


def is_on(flag: str) -> bool:
    return (value(flag) or "").strip().lower() not in _OFF


def result_flags() -> dict[str, str | None]:
    """Those that are set, and that change what dbt builds or what its tests say."""
    return {flag: value(flag) for flag in _CHANGE_RESULTS if is_on(flag)}


def version() -> list[object]:
    """Everything here that reading the project depends on."""
    return [[value(flag) for flag in _CHOOSE_THE_PROJECT], result_flags()]


def selection_flags() -> dict[str, str | None]:
    return {flag: value(flag) for flag in _SELECT if value(flag)}


def notices() -> list[str]:
    def named(flag: str) -> str:
        return next(name for name in _names(flag) if os.environ.get(name))

    found = [
        f"{named(flag)} is set, so dbt builds {part}. The next run without it builds them whole again."
        for flag, part in (("EMPTY", "the models with no rows"), ("SAMPLE", "the models from a sample"))
        if is_on(flag)
    ]
    return found + [
        f"{named(flag)} has no effect: {why}."
        for flag, why in _NOT_ACTED_ON.items()
        if is_on(flag) and value(flag) != "eager"
    ]


@contextlib.contextmanager
def for_invocation(*, is_listing: bool) -> Iterator[None]:
    """Hide from dbt what weir has applied itself or does not act on. A listing keeps what selects."""
    hidden = (
        *_NOT_ACTED_ON,
        "FULL_REFRESH",
        "INTROSPECT",
        "POPULATE_CACHE",
        *(() if is_listing else _SELECT),
    )
    changed: dict[str, str | None] = {name: None for flag in hidden for name in _names(flag)}
    # dbt would look for a relative path in the shadow project.
    states = (name for name in (*_names("STATE"), *_names("ARTIFACT_STATE_PATH")) if os.environ.get(name))
    changed |= {name: os.path.abspath(os.environ[name]) for name in states}  # noqa: PTH100
    with _changed(changed):
        yield


def overridden(**flags: str | None) -> contextlib.AbstractContextManager[None]:
    """Set these flags for a while, under each of their names. None unsets one."""
    return _changed({name: text for flag, text in flags.items() for name in _names(flag)})


@contextlib.contextmanager
def _changed(changed: dict[str, str | None]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in changed}
    try:
        _set(changed)
        yield
    finally:
        _set(before)


def _set(variables: dict[str, str | None]) -> None:
    for name, text in variables.items():
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text
