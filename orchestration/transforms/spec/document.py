"""YAML as people type it, read with the line of every value.

Scalars follow YAML 1.2, so `on`, `NO` and `2026-07-01` are text. So is `007`, and so is every key.
"""

import codecs
import contextlib
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from orchestration.errors import WeirError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
"""After aliases are expanded. Every 100 characters of a long text count as one more value."""
MAX_DEPTH = 50

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,37})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]{0,37})(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_TEXT_TAG = "tag:yaml.org,2002:str"


@dataclass
class _Node:
    line: int
    value: Any = None
    size: int = 1
    key_lines: dict[str, int] = field(default_factory=dict)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value

    def children(self) -> Iterator[tuple[str | int, int, "_Node"]]:
        if isinstance(self.value, dict):
            yield from ((key, self.key_lines[key], item) for key, item in self.value.items())
        elif isinstance(self.value, list):
            yield from ((index, item.line, item) for index, item in enumerate(self.value))


@dataclass(frozen=True)
class Place:
    """A value in a YAML file. `place / "key" / 0` goes down into it; as text it is `file:line`."""

    file: str
    line: int = 1
    node: _Node | None = None

    def __truediv__(self, key: str | int) -> "Place":
        for name, line, child in self.node.children() if self.node else ():
            if name == key:
                return Place(self.file, line, child)
        return self

    def near(self, text: str) -> "Place":
        """The first key or value within this one that is `text`, or else that holds it as a word."""
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        for matches in (word.fullmatch, word.search):
            for line, found in self._texts():
                if hit := matches(found):
                    return Place(self.file, line + found.count("\n", 0, hit.start()))
        return self

    def _texts(self) -> Iterator[tuple[int, str]]:
        if self.node and isinstance(self.node.value, str):
            yield self.node.line, self.node.value
        for key, line, child in self.node.children() if self.node else ():
            yield from Place(self.file, line, child)._texts()
            yield line, key if isinstance(key, str) else ""

    def error(self, cause: str, fix: str | None = None) -> WeirError:
        return WeirError(cause, place=self, fix=fix)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


_files_read: ContextVar[set[Path] | None] = ContextVar("files_read", default=None)


@contextlib.contextmanager
def files_read() -> Iterator[set[Path]]:
    """Collects the files that reading and compiling a spec depend on, so that an edit of one is noticed."""
    found: set[Path] = set()
    token = _files_read.set(found)
    try:
        yield found
    finally:
        _files_read.reset(token)


def depends_on(path: Path) -> None:
    if (found := _files_read.get()) is not None:
        found.add(path)


def read_text(path: Path, shown: str) -> str:
    """A small text file, in UTF-8 or, with a byte order mark, UTF-16."""
    depends_on(path)
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise WeirError(
            f"Can't read the file: {error.strerror}.", place=shown, fix="Check the path."
        ) from None
    if len(raw) > MAX_BYTES:
        raise WeirError(
            f"The file is too large: the limit is {MAX_BYTES:,} bytes.",
            place=shown,
            fix="Move long lists of values into a table, and use `lookup`.",
        )
    try:
        return raw.decode("utf-16" if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(shown, raw.count(b"\n", 0, error.start) + 1)
        raise place.error("The file is not UTF-8 text.", "Save it as UTF-8.") from None


def parse_yaml(text: str, shown: str) -> tuple[Any, Place]:
    """The one document in `text`, and its place."""
    reader = _Reader(text, shown)
    try:
        root = reader.document()
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, shown) from None
    return root.plain(), Place(shown, root.line, root)


def _syntax_error(error: yaml.YAMLError, text: str, shown: str) -> WeirError:
    mark = getattr(error, "problem_mark", None)
    lines = text.splitlines() or [""]
    number = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    place = Place(shown, min(number + 1, len(lines)))
    if re.match(r"[ -]*\t", lines[place.line - 1]):
        return place.error("This line is indented with a tab, which YAML forbids.", "Indent with spaces.")
    for line in (place.line, place.line - 1):
        if "\N{NO-BREAK SPACE}" in lines[line - 1] and line:
            return Place(shown, line).error(
                "This line has a no-break space.", "Type an ordinary space there."
            )
    problem = getattr(error, "problem", None) or getattr(error, "reason", None) or error
    return place.error(
        f"This is not valid YAML: {problem}.",
        "Check the indentation and brackets, and quote text that holds `: ` or starts with a symbol.",
    )


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag == _TEXT_TAG:
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Reader:
    def __init__(self, text: str, shown: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._shown = shown
        self._anchors: dict[str, _Node] = {}

    def document(self) -> _Node:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if node.value is not None:
                    documents.append(node)
        if len(documents) > 1:
            raise self._at(documents[1].line).error("A second YAML document starts here.", "Keep one a file.")
        return documents[0] if documents else _Node(1)

    def _at(self, line: int) -> Place:
        return Place(self._shown, line)

    def _node(self, event: Any, depth: int) -> _Node:
        node = _Node(event.start_mark.line + 1)
        at = self._at(node.line)
        if depth > MAX_DEPTH:
            raise at.error(f"Values are nested more than {MAX_DEPTH} deep.", "Flatten them.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise at.error(
                    f"No anchor '&{event.anchor}' ends before this alias.", "Define it further up."
                )
            return self._anchors[event.anchor]
        if event.tag not in (None, _TEXT_TAG):
            raise at.error(f"The YAML tag '{event.tag}' is not supported.", "Remove it, or quote the text.")
        if isinstance(event, yaml.ScalarEvent):
            node.value, node.size = _scalar(event), 1 + len(event.value) // 100
            node.line += event.style in ("|", ">")
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                node.value.append(self._child(node, item, depth))
        else:
            self._fill_mapping(node, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _child(self, parent: _Node, event: Any, depth: int) -> _Node:
        child = self._node(event, depth + 1)
        parent.size += child.size
        if parent.size > MAX_VALUES:
            raise self._at(event.start_mark.line + 1).error(
                f"With its aliases expanded, the file is too large: the limit is {MAX_VALUES:,} values.",
                "Use fewer nested aliases, or move long lists of values into a table.",
            )
        return child

    def _fill_mapping(self, node: _Node, depth: int) -> None:
        node.value = {}
        written: dict[str, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self._at(line).error(
                    "A key must be text.", "Quote a value that starts with `{` or `[`."
                )
            if event.value in written:
                raise self._at(line).error(
                    f"Duplicate key '{event.value}': it is also on line {written[event.value]}.",
                    "Keep one of the two.",
                )
            written[event.value] = line
            child = self._child(node, next(self._events), depth)
            if event.value == "<<" and not event.style:
                self._merge(node, child, line)
            else:
                node.value[event.value], node.key_lines[event.value] = child, line

    def _merge(self, node: _Node, merged: _Node, line: int) -> None:
        for other in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(other.value, dict):
                raise self._at(line).error("`<<` merges mappings only.", "Give it an alias of a mapping.")
            node.value = other.value | node.value
            node.key_lines = other.key_lines | node.key_lines
