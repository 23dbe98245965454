"""dbt's error texts, as one message with a place and a fix."""

import re

from orchestration.errors import WeirError, did_you_mean
from orchestration.project.shadow import Shadow

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HEADING = re.compile(r"^\s*(?:Runtime|Compilation|Database|Parsing) Error(?: in .*)?$")
_FILE = re.compile(r"\(([^()]+\.(?:sql|py|ya?ml|csv))\)|Error reading \w+: (\S+\.ya?ml)| from (\S+\.ya?ml)")
_MISSING = re.compile(r"depends on a (node|source) named '([^']+)'")
_NO_TEST = re.compile(r"'test_(\w+)' is undefined")
_NO_ARGUMENT = re.compile(r"macro 'dbt_macro__test_(\w+)' takes no keyword argument '(\w+)'")
_OWN_MACRO = re.compile(r"^ *> (?:in|called by) macro \w+ \(weir_macros/.*\n?", re.MULTILINE)
_DBT_TESTS = ("unique", "not_null", "accepted_values", "relationships")
_TRACEBACK = re.compile(r"^( *)Traceback \(most recent call last\):\n((?:\1 .*\n)+)", re.MULTILINE)


def _model_frame(traceback: re.Match[str]) -> str:
    """Of a Python model's traceback, only the line of the model itself."""
    frame = re.search(r"line (\d+), in model\n *(.*)", traceback.group(2))
    return f"{traceback.group(1)}line {frame.group(1)}: {frame.group(2)}\n" if frame else ""


def clean(text: str) -> str:
    """An error's own words, without dbt's headings and colours."""
    text = _OWN_MACRO.sub("", _TRACEBACK.sub(_model_frame, text))
    lines = [line.rstrip() for line in _COLOUR.sub("", text).splitlines() if not _HEADING.match(line)]
    lines = [line for line in lines if line.strip()]
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    return "\n  ".join(line[margin:] for line in lines)


def project_error(text: str, shadow: Shadow, names: list[str]) -> WeirError:
    """A project that dbt could not read. `names` are the models that a missing ref() might have meant."""
    found = _FILE.search(_OWN_MACRO.sub("", text))
    place = shadow.original(next(filter(None, found.groups()))) if found else None
    missing = _MISSING.search(text)
    if missing and "not found" in text:
        kind, name = missing.groups()
        if kind == "node":
            return WeirError(f"ref('{name}') names no model.", place=place, fix=did_you_mean(name, names))
        fix = "Declare it under `sources:` in a YAML file beside the models, or correct the name."
        return WeirError(f"The source '{name}' is not declared.", place=place, fix=fix)
    if unknown := _NO_TEST.search(text):
        fix = did_you_mean(unknown[1], {*_DBT_TESTS, *shadow.generic_tests()})
        return WeirError(f"There is no generic test '{unknown[1]}'.", place=place, fix=fix)
    if (unknown := _NO_ARGUMENT.search(text)) and (taken := shadow.generic_tests().get(unknown[1])):
        cause = f"The test {unknown[1]} has no argument '{unknown[2]}'."
        return WeirError(cause, place=place, fix=f"It takes: {', '.join(taken)}.")
    cause = clean(text.replace(f"{shadow.folder}/", ""))
    return WeirError(f"dbt cannot read the project: {cause}", place=place, fix="Correct it and run again.")
