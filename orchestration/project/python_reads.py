"""Whether a Python model can be shown to compute its table from its parents alone."""

import ast
import re

from orchestration.sql.reads import find_reads

_PURE_MODULES = {
    "bisect", "collections", "dataclasses", "datetime", "decimal", "enum", "fractions", "functools", "hashlib",
    "heapq", "itertools", "json", "math", "numpy", "operator", "pandas", "polars", "pyarrow", "re", "statistics",
    "string", "typing", "unicodedata",
}  # fmt: skip
_IMPURE_NAMES = {"open", "eval", "exec", "compile", "input", "getattr", "globals", "hash", "id", "__import__"}
_IMPURE_ATTRIBUTES = re.compile(
    r"(?:read|scan|open)(?:_\w+)?|load(?:txt)?|fromfile|genfromtxt|memmap|io|fs|dataset|parquet|csv|\w+File"
    r"|HDFStore|now|today|utcnow|random|sample|shuffle|__\w+__"
)
_TAKE_SQL = ("sql", "query", "execute")


def why_unknown(code: str) -> str | None:
    """What the model uses that could give another result on another run, or None."""
    tree = ast.parse(code)
    entry = next((n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == "model"), None)
    session = entry.args.args[1].arg if entry and len(entry.args.args) > 1 else None
    with_literal_sql = {
        call.func.value
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in _TAKE_SQL
        if call.args and isinstance(call.args[0], ast.Constant)
    }
    variables = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    for node in ast.walk(tree):
        is_session = isinstance(node, ast.Name) and node.id == session and node not in with_literal_sql
        if found := "the session" if is_session else _impurity(node, variables):
            return f"its Python uses {found}"
    return None


def _impurity(node: ast.AST, variables: set[str]) -> str | None:
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for first, *rest in ((prefix + alias.name).split(".") for alias in node.names):
            if first not in _PURE_MODULES or any(map(_IMPURE_ATTRIBUTES.fullmatch, rest)):
                return ".".join([first, *rest])
    if isinstance(node, ast.Name) and node.id in _IMPURE_NAMES - variables:
        return f"{node.id}()"
    if isinstance(node, ast.Attribute) and (_IMPURE_ATTRIBUTES.fullmatch(node.attr) or node.attr == "this"):
        return f".{node.attr}"
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _impure_text(node.value, variables)
    return None


def _impure_text(text: str, variables: set[str]) -> str | None:
    """Say what else a string reads, as SQL or as a date such as 'today'. A table may be a local variable."""
    if text.lower() in ("now", "today"):
        return repr(text)
    if not re.search(r"\(|\bfrom\b|\bcurrent_|\blocaltime", text, re.IGNORECASE):
        return None
    is_query = re.match(r"\s*(?:select|with|from)\b", text, re.IGNORECASE)
    reads = find_reads(text if is_query else f"select {text}")
    tables = [read for read in reads.tables if read.schema or read.name not in variables] if is_query else []
    is_impure = tables or reads.files or reads.catalog or reads.clock or reads.random
    return "SQL that reads more than its parents" if is_impure or (is_query and reads.untracked) else None
