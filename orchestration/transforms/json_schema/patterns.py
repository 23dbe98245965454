"""JSON Schema's regular expressions, which are ECMAScript's, as RE2's."""

import re

_SPACE = " \\t\\n\v\\f\\r\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_TOKEN = re.compile(r"\[(?:\\.|[^\]])*\]|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}|\\.|.", re.DOTALL)
_IN_A_SET = re.compile(r"\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}|\\.|.", re.DOTALL)
_MEMBERS = {r"\s": _SPACE, "[": r"\["}
_WHOLE_SETS = {
    **dict.fromkeys(["[^]", r"[\s\S]", r"[\S\s]"], r"(?:.|\n)"),
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
}


def conditions(pattern: str) -> list[tuple[str, bool]]:
    """Expressions that together stand for `pattern`, each with whether the text must match it, or must not.

    RE2 has no look-ahead, so each one that directly follows the opening `^` becomes an expression of its own.
    """
    pattern = pattern.replace(r"\p{Letter}", r"\p{L}").replace(r"\p{Number}", r"\p{N}")
    tokens, found = [_respelt(token) for token in _TOKEN.findall(pattern)], []
    while "".join(tokens[:4]) in ("^(?=", "^(?!") and "|" not in _outermost(tokens).values():
        end = next((place for place, token in _outermost(tokens).items() if token == ")"), None)
        if end is None:
            break
        found.append((f"^(?:{''.join(tokens[4:end])})", tokens[3] == "="))
        del tokens[1 : end + 1]
    return [*found, ("".join(tokens), True)]


def _outermost(tokens: list[str]) -> dict[int, str]:
    """The tokens that leave no group open, by position."""
    depth, found = 0, {}
    for place, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        if depth == 0:
            found[place] = token
    return found


def _respelt(token: str) -> str:
    if token in _WHOLE_SETS:
        return _WHOLE_SETS[token]
    if token[0] == "[" and len(token) > 1:
        members = _IN_A_SET.findall(token[1:-1])
        return f"[{''.join(_MEMBERS.get(member) or _character(member) for member in members)}]"
    return _character(token)


def _character(token: str) -> str:
    if len(token) <= 2:
        return token
    code = int(token[2:], 16)
    if code == 0 or 0xD800 <= code <= 0xDFFF:  # SQL text can't hold these
        return f"\\x{{{code:x}}}"
    return "\\" * (chr(code) in r"\^$.|?*+()[]{}-") + chr(code)
