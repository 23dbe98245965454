"""Where each value of a YAML file is, and new lines in that file's own style."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

_WIDTH = 100
_ONE_LINE = ("rows", "values", "columns", "combination_of_columns", "include")
"""The keys of lists whose scalars go on one line. Each of a unit test's `rows` gets a line."""


@dataclass
class Span:
    """A value, by the event that starts it. An alias is a value of its own, with no parts."""

    start: Any
    end: Any
    parts: list["Span"] = field(default_factory=list)
    """The items of a list, or the keys and values of a mapping in turn."""
    dash: int = 0

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.start, yaml.MappingStartEvent)

    @property
    def is_list(self) -> bool:
        return isinstance(self.start, yaml.SequenceStartEvent)

    @property
    def is_block(self) -> bool:
        return (self.is_mapping or self.is_list) and not self.start.flow_style

    @property
    def column(self) -> int:
        """For a block, the column of its keys or its dashes."""
        return int(self.parts[0].start.start_mark.column) if self.is_mapping else self.dash

    @property
    def pairs(self) -> list[tuple["Span", "Span"]]:
        return list(zip(self.parts[::2], self.parts[1::2], strict=True)) if self.is_mapping else []

    @property
    def last(self) -> "Span":
        """The value whose text comes last within this one."""
        return self.parts[-1].last if self.is_block else self

    def walk(self) -> Iterator["Span"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def split_lines(text: str) -> list[str]:
    """Split a text, with its line breaks, where YAML counts a new line."""
    return re.findall(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\Z)", text)


def spans(text: str) -> Span | None:
    """Find the values of the first document, with the parser that dbt uses."""
    events = iter(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    lines = split_lines(text)

    def read(start: Any) -> Span:
        span = Span(start, start)
        if span.is_block and span.is_list:
            # The event ends on the line of the first dash, also where an anchor comes before it.
            span.dash = lines[start.end_mark.line].index("-", max(start.end_mark.column - 1, 0))
        while isinstance(start, yaml.CollectionStartEvent) and span.end is start:
            event = next(events)
            if isinstance(event, yaml.CollectionEndEvent):
                span.end = event
            else:
                span.parts.append(read(event))
        return span

    return next((read(event) for event in events if isinstance(event, yaml.NodeEvent)), None)


@dataclass(frozen=True)
class Style:
    indent: int = 2
    """Of a mapping below its key."""
    dash: int = 2
    """Of a list's dashes below its key."""
    item: int = 2
    """Of an item after its dash."""

    @classmethod
    def of(cls, root: Span | None) -> "Style":
        """Take the most common of each indentation."""
        blocks = [span for span in (root.walk() if root else ()) if span.is_block]
        below = [
            (inner, inner.column - span.column)
            for span in blocks
            for _, inner in span.pairs
            if inner.is_block
        ]
        items = [
            p.column - s.column for s in blocks if s.is_list for p in s.parts if p.is_block and p.is_mapping
        ]

        def usual(widths: list[int], default: int) -> int:
            return Counter(widths).most_common(1)[0][0] if widths else default

        dash = usual([width for inner, width in below if inner.is_list], 2)
        return cls(usual([w for inner, w in below if inner.is_mapping], dash or 2), dash, usual(items, 2))

    def lines(self, value: Any, column: int = 0, *, are_rows: bool = False) -> list[str]:
        """Write a mapping or a list as a block at that column."""
        if isinstance(value, dict):
            return [line for key, item in value.items() for line in self._pair(key, item, column)]
        lines = []
        for item in value:
            is_block = isinstance(item, dict) and not are_rows
            first, *rest = self.lines(item, column + self.item) if is_block else [flow(item)]
            lines += [" " * column + "-".ljust(self.item) + first.lstrip(" "), *rest]
        return lines

    def below(self, value: Any, column: int, *, are_rows: bool = False) -> list[str]:
        """Write a block below a key that is at that column."""
        return self.lines(
            value, column + (self.dash if isinstance(value, list) else self.indent), are_rows=are_rows
        )

    def _pair(self, key: str, value: Any, column: int) -> list[str]:
        head = " " * column + flow(key) + ":"
        if key == "description" and len(head) + len(value) > _WIDTH:
            margin = " " * (column + self.indent)
            wrapped = textwrap.wrap(
                value, _WIDTH - len(margin), break_long_words=False, break_on_hyphens=False
            )
            return [f"{head} >-", *(margin + line for line in wrapped)]
        if key == "rows" and isinstance(value, str):
            return [f"{head} |", *(" " * (column + self.indent) + line for line in value.splitlines())]
        is_short = (
            key in _ONE_LINE and isinstance(value, list) and not any(isinstance(v, dict) for v in value)
        )
        if not isinstance(value, dict | list) or not value or is_short:
            return [f"{head} {_scalar(value) if isinstance(value, str) else flow(value)}"]
        return [head, *self.below(value, column, are_rows=key == "rows")]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')


_Dumper.add_representer(str, _text)


def _dump(value: Any, *, as_flow: bool) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 1_000_000}
    return str(yaml.dump([value], Dumper=_Dumper, default_flow_style=as_flow, **options)).rstrip("\n")


def flow(value: Any) -> str:
    """Write any value on one line, as it may stand within brackets."""
    return _dump(value, as_flow=True)[1:-1]


def _scalar(text: str) -> str:
    return _dump(text, as_flow=False)[2:]
