"""Functions that take a regular expression."""

import re

from orchestration.engines.translation import Unsupported
from orchestration.engines.trino.translate.casts import as_text
from orchestration.engines.trino.translate.regex import java_regex
from orchestration.engines.trino.translate.values import Value, fill, quoted, text_of
from orchestration.sql import types


def _regex(pattern: Value) -> str:
    return java_regex(text_of(pattern, "a regular expression"))


def matches(around: str, text: Value, pattern: Value) -> Value:
    return Value(fill("regexp_like(@0, @1)", as_text(text), quoted(around % _regex(pattern))), "BOOLEAN")


def extracted(text: Value, pattern: Value, group: Value | None = None) -> Value:
    number = text_of(group, "a group") if group else "0"
    if not number.isdecimal():
        raise Unsupported(
            "regexp_extract() with names or options", "Give a group's number.", "regexp_extract"
        )
    template = f"if(@0 is not null, coalesce(regexp_extract(@0, @1, {number}), ''))"
    return Value(fill(template, as_text(text), quoted(_regex(pattern))), types.TEXT)


def replaced(text: Value, pattern: Value, new: Value, options: Value | None = None) -> Value:
    """DuckDB replaces the first match, or with `g` each. The engines differ on an empty match after another."""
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
        regex, spelt = rf"\A((?:[^\n]|\n)*?)(?:{regex})", f"$1{spelt}"
    return Value(fill("regexp_replace(@0, @1, @2)", as_text(text), quoted(regex), quoted(spelt)), types.TEXT)


def _may_be_empty(regex: str) -> bool:
    unanchored = re.sub(r"\\[Az]|\(\?<?[=!]\[[^\]]*\]\)|(\\.)", lambda found: found[1] or "", regex)
    return re.fullmatch(unanchored, "") is not None
