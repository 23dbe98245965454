"""Finds what a model may do that its compiled SQL does not show."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from jinja2 import Environment, TemplateSyntaxError
from jinja2.lexer import Token

from orchestration.core.project import Node
from orchestration.project.rules import Macros
from orchestration.sql.statements import name_at, tokenize, word_of, written_by

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt

_WRITES = ("update ", "insert ", "delete ", "merge ", "alter table ", "create or replace table ")
_ADDS_CONSTRAINT = ("add primary", "add constraint", "add unique")
# What a Jinja expression is written as: the model's own table, a bare variable, or anything else.
_THIS, _VARIABLE, _OTHER = "weir_this", "weir_variable", "weir_other"
_JOINS = ("tilde", "add")
_NO_QUOTES = str.maketrans("", "", "'\"$*")
_LEXER = Environment()


def may_hide_logic(node: Node) -> bool:
    return node.sql is None or bool(_post_hooks(node))


def why_opaque(node: Node, macros: Macros | None = None) -> str | None:
    """Say why a model's query does not show how its table is made. `macros` lets its hooks' calls be followed."""
    if node.language != "sql":
        return f"It is a {node.language.capitalize()} model."
    templates = _post_hooks(node)
    templates += macros.called_by("\n".join(templates)) if macros else []
    table = node.identifier.lower()
    if any(_may_write(sql, table) for template in templates for sql in _sql_in(template, table)):
        return "A post-hook may change its table after its query has run."
    return None


def opaque_by_macros(dbt: "Dbt", nodes: Iterable[Node]) -> dict[str, str]:
    """Give the reason, by name, for each of these models whose hooks' macros do what its SQL does not show."""
    internal = {"dbt", f"dbt_{dbt.adapter.name}"}
    macros = Macros(dbt.manifest.macros.values(), internal, dialect=dbt.adapter.dialect)
    return {node.name: reason for node in nodes if (reason := why_opaque(node, macros))}


def _post_hooks(node: Node) -> list[str]:
    return [hook["sql"] if isinstance(hook, dict) else hook for hook in node.config.get("post-hook", ())]


def _sql_in(template: str, table: str) -> Iterator[str]:
    """Yield a template as SQL with a word for each expression, and likewise each string in its Jinja."""
    lexed: list[Token] = []
    with suppress(TemplateSyntaxError):  # a string may hold only the start of a template
        lexed.extend(_LEXER.lexer.tokenize(template))
    sql, tokens = "", iter(lexed)
    for _, kind, text in tokens:
        if kind in ("variable_begin", "block_begin"):
            tag = list(takewhile(lambda token: token.type not in ("variable_end", "block_end"), tokens))
            for string in (token.value for token in tag if token.type == "string"):
                yield from _sql_in(string, table)
            if any(token.type in _JOINS for token in tag):
                yield _concatenated(tag, table)
            sql += _word_for(tag, table) if kind == "variable_begin" else " "
        else:
            sql += text
    yield sql


def _word_for(expression: list[Token], table: str) -> str:
    words = {word for token in expression for word in str(token.value).lower().split(".")}
    return _THIS if {"this", table} & words else _VARIABLE if len(expression) == 1 else _OTHER


def _concatenated(tag: list[Token], table: str) -> str:
    """Return the SQL that a Jinja tag joins from strings, as in `"update " ~ this`, with a word for each value."""
    sql = ""
    for is_string, group in groupby(tag, lambda token: token.type == "string"):
        tokens = list(group)
        if is_string:
            sql += "".join(token.value for token in tokens)
        elif tokens[0].type not in _JOINS:
            sql += " "
        elif tokens[-1].type != "lparen" and (names := [token for token in tokens if token.type == "name"]):
            sql += _word_for(names, table)
    return sql


def _may_write(sql: str, table: str) -> bool:
    """Tell whether SQL may change the table. Jinja's branches run together in it, so a write may start anywhere."""
    # sqlglot takes all of a statement that starts with a word such as CALL for one token, so let none start.
    sql = f", {sql}".replace(";", ",")
    # Branches and fragments can leave a quote open. Then the SQL is read without its quotes.
    tokens = tokenize(sql, "duckdb") or tokenize(sql.translate(_NO_QUOTES), "duckdb") or []
    words = [word_of(token) for token in tokens]
    for at in range(len(tokens)):
        if " ".join(words[at : at + 5]).startswith(_WRITES) and (write := written_by(tokens[at:])):
            name = ".".join([write.table.catalog, write.table.schema, write.table.name]).lower()
            _, end = name_at(tokens, min(at + 2, len(tokens) - 1))
            is_harmless = words[at] == "alter" and " ".join(words[end : end + 2]).startswith(_ADDS_CONSTRAINT)
            if not is_harmless and (table in name.split(".") or _THIS in name or name.endswith(_VARIABLE)):
                return True
    return False
