"""RE2's regular expressions, which DuckDB reads, as Java's, which Trino and Spark read."""

import re
import string

from orchestration.engines.translate.target import own
from orchestration.engines.translation import Unsupported

_SETS = {"d": "0-9", "w": "0-9A-Za-z_", "s": r" \t\n\f\r"}
"""In RE2 these are ASCII."""
_WORD = f"[{_SETS['w']}]"
_OUTSIDE_A_SET = {
    **{rf"\{name}": f"[{members}]" for name, members in _SETS.items()},
    **{rf"\{name.upper()}": f"[^{members}]" for name, members in _SETS.items()},
    ".": r"[^\n]",
    "^": r"\A",
    "$": r"\z",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    **{same: same for same in (r"\A", r"\z", "(?:", "(", ")", "|")},
}
_TOKEN = re.compile(
    r"(?P<set>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\])|(?P<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})\??)"
    r"|(?P<named>\(\?P?<\w+>)|\(\?[^:)]*[:)]|\\.|.",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?([is]+)\)")
_FOLDS = {"k": "\N{KELVIN SIGN}", "s": "\N{LATIN SMALL LETTER LONG S}"}
_FIX = r"Use plain characters, sets such as [A-Za-z], \d, \w, \s, \b, groups, repeats, (?i) and (?s)."


def java_regex(pattern: str) -> str:
    parts, flags = [], [""]
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if found := _FLAGS.fullmatch(text):
            flags[-1] += found[1]
            continue
        if text[0] == "(":  # a group inherits the flags, and those that it sets end with it
            flags.append(flags[-1])
        elif text == ")":
            flags = flags[:-1] or [""]
        if token["set"] or (text.isalpha() and "i" in flags[-1]):
            opening = "[^" if text[:2] == "[^" else "["
            members = _members(text[len(opening) : -1]) if token["set"] else text
            parts.append(f"{opening}{members}{_other_cases(members) if 'i' in flags[-1] else ''}]")
        elif token["repeat"] or token["named"]:
            parts.append(token["repeat"] or "(")
        elif text == "." and "s" in flags[-1]:
            parts.append(any_character())
        else:
            parts.append(_OUTSIDE_A_SET.get(text) or _character(text))
    return "".join(parts)


def any_character() -> str:
    return own("any character", r"(?:[^\n]|\n)")


def _members(text: str) -> str:
    items = re.finditer(r"\\([dws])|(\[:\^?\w+:\]|\\.|.)(?:-(\\.|.))?", text, re.DOTALL)
    return "".join(
        _SETS[item[1]] if item[1] else "-".join(map(_character, filter(None, item.groups())))
        for item in items
    )


def _other_cases(members: str) -> str:
    """List a set's letters in each case. Trino's own (?i) would also match `ss` to one letter."""
    if not members.isascii():
        raise Unsupported("(?i) on a letter that is not ASCII", "List both cases, as in [éÉ].")
    letters = {letter.lower() for letter in re.findall(f"[{members}]", string.ascii_letters)}
    return "".join(letter + letter.upper() + _FOLDS.get(letter, "") for letter in sorted(letters))


def _character(text: str) -> str:
    if text in (r"\t", r"\n", r"\r", r"\f"):
        return text
    if len(text) > 1 and (text[0] != "\\" or text[1].isalnum()):
        raise Unsupported(f"`{text}` in a regular expression", _FIX)
    return "\\" + text[-1] if text[-1] in r"\^$.|?*+()[]{}-&" else text[-1]
