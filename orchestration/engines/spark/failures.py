"""Spark's errors, without their stack traces."""

import re

_CLASSIFIED = re.compile(r"\[([A-Z][A-Z_.0-9]+)\] (.*?)(?: SQLSTATE: \w+|\n\s*at |\Z)", re.DOTALL)
_WRAPPERS = ("TASK_WRITE_FAILED", "FAILED_READ_FILE")
_ADVICE = re.compile(r" (?:Use `try_|If necessary set|Correct the value as per).*", re.DOTALL)
"""It is about SQL and settings that are weir's, and not the user's."""


def reason(error: Exception) -> str:
    """Say in one line why Spark failed."""
    text = str(error)
    found = sorted(_CLASSIFIED.finditer(text), key=lambda match: match[1].startswith(_WRAPPERS))
    if found:
        return " ".join(_ADVICE.sub("", found[0][2]).split())[:1000]
    lines = [line for line in text.splitlines() if line and not line.startswith("An error occurred while")]
    return re.sub(r"^:? ?([\w.]+(Exception|Error): )+", "", lines[0] if lines else type(error).__name__)[
        :1000
    ]
