"""Marks up a project's code and descriptions. Whatever they hold stays text: no tag, link or image comes of it."""

import re
from itertools import groupby

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.lexers.templates import SqlJinjaLexer
from pygments.token import Token

_LEXERS = {"sql": SqlJinjaLexer(), "python": PythonLexer()}
_CLASSES = {
    Token.Comment.Preproc: "jinja",
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Literal: "literal",
}
_MARKDOWN = MarkdownIt("zero").enable(["table", "list", "fence", "backticks", "emphasis", "escape"])


def sql(code: str, language: str = "sql") -> Markup:
    """Highlight a model's code."""
    tokens = (
        (next((name for family, name in _CLASSES.items() if kind in family), None), text)
        for kind, text in _LEXERS[language].get_tokens(code)
    )
    runs = ((name, "".join(text for _, text in run)) for name, run in groupby(tokens, lambda token: token[0]))
    span = Markup('<span class="{}">{}</span>')
    return Markup().join(span.format(name, text) if name else escape(text) for name, text in runs)


def markdown(text: str) -> Markup:
    """Render the paragraphs, lists, tables, emphasis and code of a description."""
    return Markup(_MARKDOWN.render(text))


def code_spans(text: str) -> Markup:
    """Set what stands between backticks as code. The rest is not read as Markdown."""
    parts = enumerate(re.split(r"`([^`]+)`", text))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)
