"""Everything that a Jinja template can reach: macros by any route, variables, the target and the run.

A macro counts as reached wherever its name appears, called or not. A template that looks a macro up by a computed
name reaches all of them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError

ANY = "*"
"""Stands for a name that is computed."""

_LOOK_UP_BY_NAME = {"context", "render", "attr"}
_PER_RUN = ("run_started_at", "invocation_id", "thread_id", "selected_resources", "invocation_args_dict")
_LEXER = Environment()


@dataclass
class Words:
    """What the code of one or more templates names."""

    names: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    target_keys: set[str] = field(default_factory=set)
    subscripted: set[str] = field(default_factory=set)
    """Names that are followed by a square bracket."""
    reads_config: bool = False
    computes_names: bool = False
    per_run: set[str] = field(default_factory=set)
    """What it reads that differs from one run to the next."""

    def add(self, other: "Words") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) | value)


@cache
def words_of(text: str) -> Words:
    words = Words()
    try:
        lexed = [(kind, value) for _, kind, value in _LEXER.lex(text) if kind != "whitespace"]
    except TemplateSyntaxError:
        return Words(variables={ANY}, target_keys={ANY}, reads_config=True, computes_names=True)
    for index, (kind, value) in enumerate(lexed):
        if kind == "name":
            _add_name(words, value, lexed[index - 1][1], lexed[index + 1 : index + 4])
        elif kind == "string" and ("{{" in value or "{%" in value):
            # A hook or a test's argument, which dbt renders later.
            words.add(words_of(value[1:-1].replace("\\" + value[0], value[0])))
        elif kind == "string":
            words.strings.update(value[1:-1].split("."))
    if "datetime" in words.names and words.names & {"now", "today", "utcnow"}:
        words.per_run.add("the clock")
    return words


def _add_name(words: Words, name: str, before: str, after: list[tuple[str, str]]) -> None:
    words.names.add(name)
    kinds, texts = [kind for kind, _ in after], [text for _, text in after]
    is_literal_call = texts[:1] == ["("] and kinds[1:2] == ["string"] and texts[2:] in ([","], [")"])
    if texts[:1] == ["="]:
        # It is being assigned, or is the name of an argument.
        return
    if texts[:1] == ["["]:
        words.subscripted.add(name)
    if name == "var":
        words.variables.add(texts[1][1:-1] if is_literal_call else ANY)
    elif name == "target" and before != ".":
        words.target_keys.add(texts[1] if texts[:1] == ["."] and texts[2:] != ["("] else ANY)
    elif name == "config":
        words.reads_config |= texts[:1] != ["("]
    elif name == "dispatch":
        words.computes_names |= not is_literal_call
    elif name in _LOOK_UP_BY_NAME:
        words.computes_names |= before != "."
    elif name in _PER_RUN:
        words.per_run.add(name)
    elif name == "py_current_timestring" or (name == "random" and before == "|"):
        words.per_run.add("a random choice" if name == "random" else "the clock")


@dataclass
class Reach:
    words: Words
    macros: dict[str, str]
    """The text of each macro, by unique id."""
    variables: dict[str, Any]


class Reacher:
    """Follows templates to the macros and variables that they reach. A variable's key is `package/name` or `name`."""

    def __init__(self, macros: Iterable[Any], variables: Mapping[str, Any], root: str) -> None:
        self._macros, self._variables, self._root = list(macros), variables, root
        self._packages = {macro.package_name for macro in self._macros}
        self._by_name: dict[str, list[Any]] = {}
        for macro in self._macros:
            # `duckdb__x` and `default__x` answer a dispatch of `x`.
            for name in {macro.name, macro.name.split("__", 1)[-1]}:
                self._by_name.setdefault(name, []).append(macro)

    def reach(self, texts: Iterable[str], package: str, macros: Iterable[Any] = ()) -> Reach:
        """Find what is reached from these templates of one package, and from macros that dbt calls for them."""
        found = Reach(Words(), {}, {})
        packages = {self._root, package}
        pending, new = list(texts), list(macros)
        while pending or new:
            found.macros |= {macro.unique_id: macro.macro_sql for macro in new}
            packages |= {macro.package_name for macro in new}
            for text in (*pending, *(macro.macro_sql for macro in new)):
                found.words.add(words_of(text))
            new = [m for m in self._named(found.words, packages) if m.unique_id not in found.macros]
            variables = self._named_variables(found.words)
            pending = [
                text
                for name in variables.keys() - found.variables.keys()
                for text in texts_in(variables[name])
            ]
            found.variables = variables
        return found

    def _named(self, words: Words, packages: set[str]) -> list[Any]:
        if words.computes_names or words.subscripted & self._packages:
            return self._macros
        names = words.names | words.strings
        # A package's macros are reached through its name, or by a dispatch, which may search any package.
        return [
            macro
            for name in names & self._by_name.keys()
            for macro in self._by_name[name]
            if macro.package_name in packages or macro.package_name in names or macro.name != name
        ]

    def _named_variables(self, words: Words) -> dict[str, Any]:
        return {
            key: value
            for key, value in self._variables.items()
            if ANY in words.variables or key.split("/")[-1] in words.variables
        }


def strings_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        return strings_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def texts_in(value: Any) -> list[str]:
    """The strings in a setting that dbt may render as templates."""
    return [text for text in strings_in(value) if "{{" in text or "{%" in text]
