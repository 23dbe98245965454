"""Text read as a number or a time, as DuckDB reads it.

The usual spellings are read, and what DuckDB can't read is NULL. DuckDB also takes rare spellings, such as
`0x1F` or `epoch`. Text that may be one of those stops the query, and is not guessed at.
"""

import re
from dataclasses import replace

from orchestration.engines.translate.target import current
from orchestration.engines.translate.values import SqlValue, filled, scale_of, stored_as
from orchestration.engines.translation import Unsupported
from orchestration.sql import literal, types
from orchestration.sql.type_names import FLOATS

_DIGITS = r"\d+(?:_\d+)*"
_PLAIN = rf"[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})"
_RARE_NUMBER = r"[+-]?(?:0[xXbB][0-9A-Fa-f_]+|[0-9_]*\.?[0-9_]*(?<=[0-9_.])[eE][+-]?[0-9_.]+)\s*\z|[+-]\s+\z"
_DAY = r"(?!0000)\d{4}(?:-\d\d?-\d\d?|/\d\d?/\d\d?)"
_CLOCK = r"[ T](?!24)\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_OFFSET = r"Z| UTC|([+-])([01]\d)(?::?([0-5]\d))?"
_NAMED_TIME = r"-?(?i:inf|infinity|epoch)"
_RARE_TIME = rf"-?\d+([-/\\ ])(?:0?[1-9]|1[0-2])\1\d\d?(?!\d)|{_NAMED_TIME}\s*\z"
_FORMAT_PARTS = {"%Y": r"\d{4}", **dict.fromkeys(["%m", "%d", "%H", "%M", "%S"], r"\d\d")}
_TRUTHS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}


def _regex(pattern: str) -> str:
    return literal(rf"\A\s*(?:{pattern})".replace(r"\d", "[0-9]").replace(r"\s", r"[\t-\r ]"))


def _whole(pattern: str) -> str:
    return rf"(?:{pattern})\s*\z"


def _read(text: SqlValue, usual: str, result: str, rare: str, type_: str) -> SqlValue:
    """Give the template `result` for text that matches `usual`, fail on `rare`, and give NULL otherwise."""
    start = f"On {current().title}, weir does not read"
    problem = f"'{start} ''' || @0 || ''' as {type_}. Rewrite it in an earlier step.'"
    template = (
        f"case when regexp_like(@0, {_regex(usual)}) then {result} "
        f"when regexp_like(@0, {_regex(rare)}) then fail({problem}) end"
    )
    return filled(type_, template, text)


def read_boolean(text: SqlValue) -> SqlValue:
    branches = (
        f"when translate(@0, 'AEFLNORSTUY', 'aeflnorstuy') in ({', '.join(map(literal, words))}) then {truth}"
        for truth, words in _TRUTHS.items()
    )
    return filled("BOOLEAN", f"case {' '.join(branches)} end", text)


def read_number(text: SqlValue, type_: str) -> SqlValue:
    """Read text as a float of this type or, for any other type, as a DECIMAL with its scale."""
    bare = r"regexp_replace(@0, '[\t-\r _]')"
    if type_ not in FLOATS:
        wide, usual = f"DECIMAL(38,{scale_of(type_)})", _whole(rf"{_PLAIN}|[+-]?\d+(?:\.\d+)?[eE]\+?\d\d?")
        return replace(_read(text, usual, f"try_cast({bare} as {wide})", _RARE_NUMBER, type_), type=wide)
    spelt = f"regexp_replace(regexp_replace({bare}, '(?i)inf.*', 'Infinity'), '(?i)nan', 'NaN')"
    usual = _whole(rf"{_PLAIN}(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity|nan)")
    rare = _whole(rf"{_PLAIN}[eE][+-]?{_DIGITS}|[+-]?(?i:nan)\(\w*\)|\+-.+")
    return _read(text, usual, f"cast({spelt} as {stored_as(type_)})", rare, type_)


def read_time(text: SqlValue, type_: str) -> SqlValue:
    """Read text as a date or a timestamp. An offset counts only for a type with a zone."""
    padded = rf"({_DAY})\s*\z" if type_ == "DATE" else rf"({_DAY})\z|{_DAY}\s+\z"
    usual = rf"{padded}|({_DAY}{_CLOCK})(?:(?<=\.\d{{6}})\d+)?(?:{_OFFSET})? ?\z"
    local = f"regexp_replace(@0, {_regex(usual)}, '$1$2')"
    result = f"try_cast(translate({local}, '/T', '- ') as timestamp(6))"
    if type_ == "DATE":
        result = f"cast({result} as date)"
    if type_ == types.ZONED:
        hours, minutes = (
            f"cast(regexp_replace(@0, {_regex(usual)}, '$3\\0${n}') as integer)" for n in (4, 5)
        )
        result = f"with_timezone(date_add('minute', -60 * {hours} - {minutes}, {result}), 'UTC')"
    return _read(text, usual, result, _RARE_TIME, type_)


def read_formatted(text: SqlValue, format_: str) -> SqlValue:
    """Translate `try_strptime`."""
    parts = re.findall(r"%.|.", format_, re.DOTALL)
    fields = [part for part in parts if part in _FORMAT_PARTS]
    odd = [part for part in parts if part not in _FORMAT_PARTS and part not in "-/.:, T"]
    if odd or len(set(fields)) < len(fields) or "%Y" not in fields:
        fix = "Use %Y and any of %m, %d, %H, %M and %S, with punctuation between them."
        raise Unsupported(f"the time format '{format_}'", fix, format_)
    usual, rare = "", ""
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        digits = _FORMAT_PARTS.get(part)
        may_be_short = digits and part != "%Y" and following not in _FORMAT_PARTS and fields != parts
        usual += f"({digits}{'?' if may_be_short else ''})" if digits else re.escape(part)
        rare += (
            rf"\d{{1,{4 if part == '%Y' else 2}}}+" if digits else r"\s+" if part == " " else re.escape(part)
        )
    spelt = "%Y-%m-%d %H:%M:%S"
    for part in _FORMAT_PARTS:
        absent = "01" if part in ("%m", "%d") else "00"
        spelt = spelt.replace(part, f"${fields.index(part) + 1}" if part in fields else absent)
    result = f"try_cast(regexp_replace(@0, {_regex(_whole(usual))}, '{spelt}') as timestamp(6))"
    return _read(text, _whole(usual), result, _whole(f"{rare}|{_NAMED_TIME}"), "TIMESTAMP")
