"""Merges a document into one of dbt's YAML files by inserting text, so every other character stays as it was."""

import re
from collections.abc import Iterator
from typing import Any

from orchestration.config.yaml import parse_dbt_yaml
from orchestration.drills.suggest.yaml_layout import Span, Style, flow, spans, split_lines
from orchestration.errors import WeirError

_BOM = "\ufeff"
_TESTS, _OLD_TESTS = "data_tests", "tests"

Route = tuple[str | int, ...]
"""The keys and positions that lead to a value."""


class LayoutError(WeirError):
    """The addition cannot be made without changing something else, as where a list is shared by an alias."""

    def __init__(self, shown: str) -> None:
        super().__init__(
            "weir can't add to a file that is laid out like this.", place=shown, fix="Add the check yourself."
        )


def merged(text: str, document: dict[str, Any], shown: str) -> str:
    """Return the text with what it lacks of the document. Items of a list are matched by their `name`."""
    bom, text = (_BOM, text[1:]) if text.startswith(_BOM) else ("", text)
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    ending = newline if text and not text.endswith(("\n", "\r")) else ""
    edited, document = text + ending, respelled(document, text, shown)
    while addition := next(_missing(data := parse_dbt_yaml(edited, shown), document, ()), None):
        route, value = addition
        try:
            edited = _insert(edited, route, value, newline)
            is_right = parse_dbt_yaml(edited, shown) == _with(data, route, value)
        except (WeirError, LookupError, TypeError):
            is_right = False
        if not is_right:
            raise LayoutError(shown)
    return bom + (edited if edited != text + ending else text)


def respelled(document: dict[str, Any], text: str, shown: str) -> dict[str, Any]:
    """Spell `data_tests` as the entry does, or else as most of the file does."""
    old, new = (len(re.findall(rf"(?<![\w#]){key}['\"]?\s*:", text)) for key in (_OLD_TESTS, _TESTS))

    def respell(value: Any, existing: Any) -> Any:
        if isinstance(value, list):
            return [respell(item, _namesake(existing, item)[1]) for item in value]
        if not isinstance(value, dict):
            return value
        existing = existing if isinstance(existing, dict) else {}
        is_old = _OLD_TESTS in existing or (_TESTS not in existing and old > new)
        return {
            _OLD_TESTS if key == _TESTS and is_old else key: (
                item if key == "unit_tests" else respell(item, existing.get(key))
            )
            for key, item in value.items()
        }

    return dict(respell(document, parse_dbt_yaml(text, shown)))


def _namesake(items: Any, item: Any) -> tuple[int | None, Any]:
    if isinstance(items, list) and isinstance(item, dict) and "name" in item:
        for position, other in enumerate(items):
            if isinstance(other, dict) and str(other.get("name")) == item["name"]:
                return position, other
    return None, None


def _missing(data: Any, wanted: Any, route: Route) -> Iterator[tuple[Route, Any]]:
    """Yield each mapping or list that lacks something, with the pairs or the items to add to it."""
    if not isinstance(wanted, dict | list):
        return
    if not isinstance(data, type(wanted)):
        yield route, wanted
    elif isinstance(wanted, dict):
        for key, value in wanted.items():
            yield from _missing(data[key], value, (*route, key)) if key in data else [(route, {key: value})]
    else:
        for item in wanted:
            position, other = _namesake(data, item)
            if position is not None:
                yield from _missing(other, item, (*route, position))
            elif item not in data:
                yield route, [item]


def _with(data: Any, route: Route, value: Any) -> Any:
    """Return a copy of the data with the addition, in that one place."""
    if not route:
        return value if data is None else data | value if isinstance(value, dict) else data + value
    copy = data.copy()
    copy[route[0]] = _with(data[route[0]], route[1:], value)
    return copy


def _insert(text: str, route: Route, value: Any, newline: str) -> str:
    root, lines = spans(text), split_lines(text)
    style = Style.of(root)

    def offset(mark: Any) -> int:
        return int(sum(map(len, lines[: mark.line])) + mark.column)

    def with_lines(at: int, new: list[str]) -> str:
        return "".join([*lines[:at], *(line + newline for line in new), *lines[at:]])

    if root is None:
        return with_lines(len(lines), style.lines(value))
    span, parent, key = root, None, None
    for step in route:
        parent = span
        named = {getattr(name.start, "value", None): (name, item) for name, item in span.pairs}
        key, span = named[step] if isinstance(step, str) else (None, span.parts[step])

    if span.is_block:
        gap = [""] if span is root or _has_gaps(span, lines) else []
        return with_lines(_line_after(span, lines), gap + style.lines(value, span.column))
    if span.is_mapping or span.is_list:
        at = offset(span.parts[-1].end.end_mark if span.parts else span.start.end_mark)
        return text[:at] + ", " * bool(span.parts) + flow(value)[1:-1] + text[at:]
    start, end = offset(span.start.start_mark), offset(span.end.end_mark)
    if parent is None:
        return with_lines(len(lines), style.lines(value))
    if key is None or start != end or not parent.is_block:
        return text[:start] + flow(value) + text[end:]
    return with_lines(key.end.end_mark.line + 1, style.below(value, parent.column))


def _has_gaps(span: Span, lines: list[str]) -> bool:
    """Whether a blank line parts the last item of a list from the one before it."""
    if not span.is_list or len(span.parts) < 2:
        return False
    between = lines[_line_after(span.parts[-2], lines, span.column) : span.parts[-1].start.start_mark.line]
    return any(not line.strip() for line in between)


def _line_after(span: Span, lines: list[str], column: int | None = None) -> int:
    """Find the first line that is no part of a block, nor of the comments that are indented within it."""
    last, column = span.last, span.column if column is None else column
    mark = last.end.end_mark
    at = int(mark.line) + bool(lines[mark.line][: mark.column].strip())
    # A block of text ends after the blank lines that follow it, though only `|+` keeps them.
    while not lines[at - 1].strip() and not getattr(last.start, "value", "").endswith("\n\n"):
        at -= 1
    while at < len(lines) and re.match(rf" {{{column + 1},}}#", lines[at]):
        at += 1
    return at
