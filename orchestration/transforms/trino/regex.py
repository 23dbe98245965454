"""RE2's regular expressions, which DuckDB reads, as Java's, which Trino reads."""

import re

from orchestration.transforms.trino.values import Unsupported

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
_FIX = "Use plain characters, sets such as [A-Za-z], \\d, \\w, \\s, \\b, groups and repeats."


def java_regex(pattern: str) -> str:
    parts = []
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if token["set"]:
            opening = "[^" if text[1] == "^" else "["
            parts.append(opening + _members(text[len(opening) : -1]) + "]")
        elif token["repeat"] or token["named"]:
            parts.append(token["repeat"] or "(")
        else:
            parts.append(_OUTSIDE_A_SET.get(text) or _character(text))
    return "".join(parts)


def _members(text: str) -> str:
    items = re.finditer(r"\\([dws])|(\[:\^?\w+:\]|\\.|.)(?:-(\\.|.))?", text, re.DOTALL)
    return "".join(
        _SETS[item[1]] if item[1] else "-".join(map(_character, filter(None, item.groups())))
        for item in items
    )


def _character(text: str) -> str:
    if text in (r"\t", r"\n", r"\r", r"\f"):
        return text
    if len(text) > 1 and (text[0] != "\\" or text[1].isalnum()):
        raise Unsupported(f"`{text}` in a regular expression", _FIX)
    return "\\" + text[-1] if text[-1] in r"\^$.|?*+()[]{}-&" else text[-1]
