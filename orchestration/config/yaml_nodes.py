"""Parses YAML into ruamel.yaml's nodes, within limits on their size and depth."""

import re
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.composer import Composer
from ruamel.yaml.events import AliasEvent, ScalarEvent
from ruamel.yaml.reader import Reader

from orchestration.errors import WeirError

MAX_VALUES = 100_000
"""After aliases are expanded. Every 100 characters of a long text count as one more value."""
MAX_DEPTH = 50


def compose(text: str, shown: str) -> list[Any]:
    """Return the root node of each document, with `<<` merged."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Reader, yaml.Composer = _TabReader, _CheckingComposer
    yaml.composer.shown = shown
    try:
        return list(yaml.compose_all(text))
    except YAMLError as error:
        cause, line, fix = _explain(error, text)
        raise WeirError(cause, place=f"{shown}:{line}", fix=fix) from None


def _explain(error: YAMLError, text: str) -> tuple[str, int, str]:
    mark = getattr(error, "problem_mark", None)
    lines = text.splitlines() or [""]
    line = min(1 + (mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))), len(lines))
    if re.match(r"[ -]*\t", lines[line - 1]):
        return "This line is indented with a tab, which YAML forbids.", line, "Indent with spaces."
    # The parser may stumble only on the next line that is neither blank nor a comment.
    earlier = [number for number in range(1, line) if lines[number - 1].strip()[:1] not in ("", "#")]
    for near in (line, *earlier[-1:]):
        if "\N{NO-BREAK SPACE}" in lines[near - 1]:
            return "This line has a no-break space.", near, "Type an ordinary space there."
    problem = getattr(error, "problem", None) or getattr(error, "reason", None) or error
    fix = "Check the indentation and brackets, and quote text that holds `: ` or starts with a symbol."
    return f"This is not valid YAML: {problem}.", line, fix


class _TabReader(Reader):
    """Shows the scanner a space for a tab beyond the indentation, which YAML allows and ruamel.yaml refuses."""

    def peek(self, index: int = 0) -> str:
        char = super().peek(index)
        is_blank = char == "\t" and self.column + index > self.loader.scanner.indent
        return " " if is_blank and super().peek(index - 1) != "\\" else char


class _CheckingComposer(Composer):
    """Refuses a tag, a bad key or too large a document, at its line and before any alias is expanded."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self.shown, self._size = "", 0
        self._anchored_sizes: dict[str, int] = {}

    def _error(self, at: Any, cause: str, fix: str) -> WeirError:
        return WeirError(cause, place=f"{self.shown}:{at.start_mark.line + 1}", fix=fix)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.parser.peek_event(), self._size
        is_key = parent is not None and index is None
        if is_key and not isinstance(event, ScalarEvent):
            raise self._error(event, "A key must be text.", "Quote a value that starts with `{` or `[`.")
        if self.depth > MAX_DEPTH:
            raise self._error(event, f"Values are nested more than {MAX_DEPTH} deep.", "Flatten them.")
        if isinstance(event, AliasEvent):
            if event.anchor not in self._anchored_sizes:
                cause = f"No anchor '&{event.anchor}' ends before this alias."
                raise self._error(event, cause, "Define it further up.")
            self._size += self._anchored_sizes[event.anchor]
        elif not is_key:
            if event.tag not in (None, "tag:yaml.org,2002:str"):
                cause = f"The YAML tag '{event.tag}' is not supported."
                raise self._error(event, cause, "Remove it, or quote the text.")
            if event.tag and isinstance(event, ScalarEvent):
                event.style = event.style or "'"
            self._size += 1 + len(getattr(event, "value", "")) // 100
        if self._size > MAX_VALUES:
            cause = f"With its aliases expanded, the file is too large: the limit is {MAX_VALUES:,} values."
            raise self._error(
                event, cause, "Use fewer nested aliases, or move long lists of values into a table."
            )
        self._anchored_sizes.pop(event.anchor, None)
        node = super().compose_node(parent, index)
        self._anchored_sizes[event.anchor] = self._size - before
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        written: dict[str, Any] = {}
        for key, _ in node.value:
            if (first := written.setdefault(key.value, key)) is not key:
                cause = f"Duplicate key '{key.value}': it is also on line {first.start_mark.line + 1}."
                raise self._error(key, cause, "Keep one of the two.")
        self.loader.constructor.flatten_mapping(node)
        return node
