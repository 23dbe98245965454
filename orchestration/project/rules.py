"""Rule versions: hashes of logic that ignore comments and formatting."""

import ast
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlglot.tokens import TokenType

from orchestration.core import graph
from orchestration.core.storage import digest
from orchestration.sql.dialect import Dialect
from orchestration.sql.statements import tokenize

_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_WORD = re.compile(r"'(?:[^']|'')*'|\"[^\"]*\"|--(?![^\n]*\{[{%])[^\n]*|/\*.*?\*/|\w+|\S", re.DOTALL)
_VAR = re.compile(r"\bvar\s*\(\s*(?:['\"]([^'\"]+)['\"]\s*[,)])?")
ENV_VAR = re.compile(r"\benv_var\s*\(\s*['\"]+(?!WEIR_RUN_)([^'\"]+)['\"]")
_COMPUTED_ENV_VAR = re.compile(r"\benv_var\s*\((?!\s*['\"]+\w+['\"]+\s*[,)])")
_TARGET = re.compile(r"\btarget\s*(?:\.\s*(?:name|schema|database|get)\b|\[)")
_INTROSPECTS = re.compile(
    r"\b(?:run_query|load_result|adapter\.execute)\s*\(|\bcall\s+statement\b"
    r"|\b(?:load_relation|load_cached_relation|get_columns_in_\w+|adapter\.(?:get|list|check)_\w+)\s*\("
)
_CLOCK = re.compile(r"\brun_started_at\b|\bmodules\.datetime\.\w+\.(?:now|today|utcnow)\b")
_PER_RUN = re.compile(r"\b(?:invocation_id|thread_id|graph\.\w+|selected_resources|invocation_args_dict)\b")
_NOT_LOGIC = {"tags", "meta", "docs", "group", "access", "enabled", "full_refresh", "freshness"}


def sql_logic(sql: str, dialect: str = "duckdb") -> list[str]:
    """List the tokens of a query. Case counts only in strings, quoted names and aliases."""
    tokens = tokenize(sql, dialect)
    if tokens is None:
        return sql.split()
    words, previous = [], None
    for token in tokens:
        written = sql[token.start : token.end + 1]
        is_alias = previous == TokenType.ALIAS and token.token_type == TokenType.VAR
        keeps_case = is_alias or any(quote in written for quote in "'\"$")
        words.append(written if keeps_case else token.text.lower())
        previous = token.token_type
    return words


def template_logic(text: str) -> list[str]:
    """List the words of a Jinja template, less its comments. The split is hashed, so it must not change."""
    words = _WORD.findall(_JINJA_COMMENT.sub(" ", text))
    return [word for word in words if not word.startswith(("--", "/*")) or "{" in word]


def python_logic(code: str) -> str:
    """Rewrite a Python model from its syntax tree, without comments or docstrings."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def config_logic(config: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the settings of a node that can change its table."""
    return {
        key: value for key, value in config.items() if key not in _NOT_LOGIC and value not in (None, [], {})
    }


@dataclass
class Context:
    """What a template can read besides its own text."""

    variables: Mapping[str, Any]
    environment: list[str]
    """The names of all the environment variables that the project reads."""
    target: object


class Template:
    """A node's Jinja, with every macro of the project and its packages that it can call."""

    def __init__(self, texts: Iterable[str], macros: "Macros", context: "Context") -> None:
        own, self._context = [macros.on_engine(text) for text in texts], context
        self._variables: dict[str, Any] = {}
        while True:
            # A variable's value is a template too, and may name macros and other variables.
            values = [
                json.dumps(value, default=str).replace('\\"', '"') for value in self._variables.values()
            ]
            self._texts = [*own, *macros.called_by("\n".join([*own, *values]))]
            self.text = _JINJA_COMMENT.sub(" ", "\n".join([*self._texts, *values]))
            named = set(_VAR.findall(self.text))
            # A variable whose name is computed could be any of them.
            found = {k: v for k, v in context.variables.items() if "" in named or k.split("/")[-1] in named}
            if found.keys() == self._variables.keys():
                break
            self._variables = found

    @property
    def introspects(self) -> bool:
        """Whether it queries the database, and so compiles only once its parents are built."""
        return bool(_INTROSPECTS.search(self.text))

    @property
    def reads_clock(self) -> bool:
        return bool(_CLOCK.search(self.text))

    @property
    def varies(self) -> bool:
        """Whether it can compile differently on another run, so that one compilation does not show all its logic."""
        incremental = "is_incremental" in self.text
        return incremental or self.introspects or self.reads_clock or bool(_PER_RUN.search(self.text))

    @property
    def version(self) -> str:
        """A hash of its text, and of the variables that the text names."""
        names = (
            self._context.environment if _COMPUTED_ENV_VAR.search(self.text) else ENV_VAR.findall(self.text)
        )
        environment: dict[str, Any] = {name: os.environ.get(name) for name in names}
        environment |= {"target": self._context.target} if _TARGET.search(self.text) else {}
        return digest([template_logic(text) for text in self._texts], self._variables, environment)

    @property
    def exact_version(self) -> str:
        """As `version`, with comments and formatting counted."""
        return digest(self._texts, self.version)


@cache
def _calls_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(\w+)\s*\(", _JINJA_COMMENT.sub(" ", text)))


class Macros:
    """The macros of a manifest that are not dbt's own."""

    def __init__(
        self, macros: Iterable[Any], internal: set[str], root: str = "", dialect: Dialect | None = None
    ) -> None:
        """With a `dialect`, a template's branches for other engines are left out."""
        self.on_engine = dialect.own_branches if dialect else str
        self._by_name: dict[str, list[str]] = {}
        self._texts: dict[str, str] = {}
        self.overrides: list[str] = []
        """Those that stand in for one of dbt's, and so may take part in building any model."""
        macros = sorted(macros, key=lambda macro: macro.unique_id)
        dbts_own = {macro.name for macro in macros if macro.package_name in internal}
        for macro in macros:
            if macro.package_name not in internal:
                # `duckdb__x` and `default__x` answer a dispatch of `x`; `test_x` is the generic test `x`.
                names = {macro.name, macro.name.split("__", 1)[-1], macro.name.removeprefix("test_")}
                if macro.name.startswith("materialization_"):
                    names = {macro.name.rpartition("_")[0]}
                elif (
                    macro.package_name == root
                    and names & dbts_own
                    and not macro.name.startswith(("generate_", "test_"))
                ):
                    self.overrides.append(macro.macro_sql)
                self._texts[macro.unique_id] = self.on_engine(macro.macro_sql)
                for name in names:
                    self._by_name.setdefault(name, []).append(macro.unique_id)

    def called_by(self, text: str) -> list[str]:
        """List the text of each macro that `text` may call, directly or not. It errs towards too many."""

        def called_in(text: str) -> set[str]:
            return {id_ for word in _calls_in(text) for id_ in self._by_name.get(word, [])}

        ids = graph.reach(lambda id_: called_in(self._texts[id_]), called_in(text))
        return [self._texts[id_] for id_ in sorted(ids)]
