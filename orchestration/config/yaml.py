"""Reads and writes YAML: weir's own files with the line of every value, and dbt's files as dbt does.

In weir's files `on`, `NO`, `007`, `2026-07-01` and every key are text, and a duplicate key is refused.
Each library is imported on first use, because an idle run needs at most one of them.
"""

import contextlib
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.errors import WeirError

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,37})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]{0,37})(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


@dataclass(frozen=True)
class Place:
    """A value in a YAML file. `place / "key" / 0` goes down into it; as text it is `file:line`."""

    file: str
    line: int = 1
    """0 where the line is not known."""
    node: Any = None
    """ruamel.yaml's node of the value."""

    def __truediv__(self, key: str | int) -> "Place":
        return self._children().get(key, self)

    def _children(self) -> dict[str | int, "Place"]:
        if self.node is None or self.node.id == "scalar":
            return {}
        if self.node.id == "sequence":
            return {index: Place(self.file, _line(item), item) for index, item in enumerate(self.node.value)}
        return {key.value: Place(self.file, _line(key), item) for key, item in self.node.value}

    def near(self, text: str) -> "Place":
        """Find the first key or value within this one that is `text`, or else that holds it as a word."""
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        for matches in (word.fullmatch, word.search):
            for line, found in self._texts():
                if hit := matches(found):
                    return Place(self.file, line + found.count("\n", 0, hit.start()))
        return self

    def _texts(self) -> Iterator[tuple[int, str]]:
        if self.node and self.node.id == "scalar" and isinstance(_value(self.node), str):
            yield _line(self.node), self.node.value
        for key, child in self._children().items():
            yield from child._texts()
            yield child.line, key if isinstance(key, str) else ""

    def error(self, cause: str, fix: str | None = None) -> WeirError:
        return WeirError(cause, place=self, fix=fix)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def parse_yaml(text: str, shown: str, *, numbers: bool = True) -> tuple[Any, Place]:
    """Return the one document in `text`, and its place. Without `numbers`, `12e34` is text too."""
    from orchestration.config.yaml_nodes import compose

    roots = [root for root in compose(text, shown) if root.id != "scalar" or _value(root) is not None]
    if len(roots) > 1:
        raise Place(shown, _line(roots[1])).error("A second YAML document starts here.", "Keep one a file.")
    if not roots:
        return None, Place(shown)
    return _value(roots[0], numbers), Place(shown, _line(roots[0]), roots[0])


def _line(node: Any) -> int:
    """Return the node's first line, which for a block of text is the one below its `|` or `>`."""
    return int(node.start_mark.line) + (2 if node.id == "scalar" and node.style in ("|", ">") else 1)


def _value(node: Any, numbers: bool = True) -> Any:
    if node.id == "mapping":
        return {key.value: _value(item, numbers) for key, item in node.value}
    if node.id == "sequence":
        return [_value(item, numbers) for item in node.value]
    text = node.value
    if not node.style and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if node.style or not numbers:
        return text
    return int(text) if _INTEGER.fullmatch(text) else float(text) if _FLOAT.fullmatch(text) else text


def with_key(text: str, shown: str, key: str, value: str | dict[str, Any]) -> str:
    """Return the document with a top-level key set to one word or a mapping, and all else as it was."""
    data, place = parse_yaml(text, shown)
    word = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    old = r"[ \t]*[^\s#]*" if isinstance(value, str) else r"[^\r\n]*(\s*\n[ \t]+[^\r\n]*)*"
    edited, count = re.subn(rf"(?m)^{re.escape(key)}[ \t]*:{old}", lambda _: f"{key}: {word}", text, count=1)
    if not count:
        lines = text.splitlines(keepends=True)
        lines.insert(place.line - 1, f"{key}: {word}" + ("\r\n" if "\r\n" in text else "\n"))
        edited = "".join(lines)
    with contextlib.suppress(WeirError):
        if isinstance(data, dict) and parse_yaml(edited, shown)[0] == data | {key: value}:
            return edited
    raise place.error("weir can't edit a file that is laid out like this.", f"Set `{key}: {word}` yourself.")


def dump_yaml(data: Any) -> str:
    """Write JSON values as a document that `parse_yaml` reads back as they are."""
    import yaml

    def text(dumper: yaml.SafeDumper, value: str) -> yaml.ScalarNode:
        is_block = "\n" in value and value.replace("\n", "").isprintable()
        needs_quotes = value.lower() in _WORDS or _FLOAT.fullmatch(value) or not value.isprintable()
        return dumper.represent_scalar(
            "tag:yaml.org,2002:str", value, "|" if is_block else '"' if needs_quotes else None
        )

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    Dumper.add_representer(str, text)
    return yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1000)


def parse_dbt_yaml(content: str | bytes, shown: str) -> Any:
    """Parse YAML 1.1 with PyYAML, as dbt does: `no` is false, and the last of two equal keys wins."""
    import yaml

    try:
        return yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise WeirError(
            f"This is not valid YAML: {getattr(error, 'problem', None) or error}.",
            place=shown + (f", line {mark.line + 1}" if mark else ""),
            fix="Correct it there. Indent with spaces, and quote a value that starts with {{.",
        ) from None


def dbt_yaml_line(value: Any) -> str:
    """Write a value for `--vars`. JSON will not do: dbt reads its `1e-07` as text, and refuses its emoji."""
    import yaml

    plain = json.loads(json.dumps(value, default=str))
    options: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "width": math.inf}
    return yaml.safe_dump(plain, allow_unicode=True, **options).strip()


def read_dbt_yaml(path: Path, workspace: WorkspaceFolder) -> dict[str, Any]:
    """Read one of dbt's own files, such as profiles.yml."""
    shown = workspace.shown(path)
    if not isinstance(content := parse_dbt_yaml(path.read_bytes(), shown), dict):
        raise WeirError("This file holds no settings.", place=shown, fix="See dbt's reference.")
    return content
