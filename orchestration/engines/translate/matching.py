"""Functions that take a regular expression."""

import re

from orchestration.engines.translate.casts import as_text
from orchestration.engines.translate.regex import any_character, java_regex
from orchestration.engines.translate.target import current
from orchestration.engines.translate.values import SqlValue, filled, text_of
from orchestration.engines.translation import Unsupported
from orchestration.sql import types


def _regex(pattern: SqlValue) -> str:
    return java_regex(text_of(pattern, "a regular expression"))


def matches(around: str, text: SqlValue, pattern: SqlValue) -> SqlValue:
    return filled("BOOLEAN", "regexp_like(@0, @1)", as_text(text), current().string(around % _regex(pattern)))


def extracted(text: SqlValue, pattern: SqlValue, group: SqlValue | None = None) -> SqlValue:
    number = text_of(group, "a group") if group else "0"
    if not number.isdecimal():
        raise Unsupported(
            "regexp_extract() with names or options", "Give a group's number.", "regexp_extract"
        )
    template = f"if(@0 is not null, coalesce(regexp_extract(@0, @1, {number}), ''))"
    return filled(types.TEXT, template, as_text(text), current().string(_regex(pattern)))


def replaced(text: SqlValue, pattern: SqlValue, new: SqlValue, options: SqlValue | None = None) -> SqlValue:
    """Replace the first match, or with `g` each. The engines differ on empty matches, so `g` refuses those."""
    regex, replacement = _regex(pattern), text_of(new, "a replacement")
    flags = text_of(options, "an option") if options else ""
    if flags not in ("", "g") or re.search(r"\\(?![1-8])", replacement) or (flags and _may_be_empty(regex)):
        fix = (
            "Use no option but 'g', only \\1 to \\8 in the replacement, and a pattern that matches something."
        )
        raise Unsupported("this regexp_replace()", fix, "regexp_replace")
    shift = 0 if flags else 1
    spelt = re.sub(
        r"\\(\d)|(\$|(?<=\\\d)\d|\A\d)",
        lambda m: f"${int(m[1]) + shift}" if m[1] else "\\" + m[2],
        replacement,
    )
    if not flags:
        regex, spelt = rf"\A({any_character()}*?)(?:{regex})", f"$1{spelt}"
    return filled(
        types.TEXT,
        "regexp_replace(@0, @1, @2)",
        as_text(text),
        current().string(regex),
        current().string(spelt),
    )


def _may_be_empty(regex: str) -> bool:
    unanchored = re.sub(r"\\[Az]|\(\?<?[=!]\[[^\]]*\]\)|(\\.)", lambda found: found[1] or "", regex)
    return re.fullmatch(unanchored, "") is not None
