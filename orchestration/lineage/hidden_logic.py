"""What a model may do that its compiled SQL does not show."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from orchestration.core.project import Node

_WRITE = re.compile(
    r"\b(?:update|insert\s+(?:or\s+\w+\s+)?into|delete\s+from|merge\s+into|(?:alter|replace)\s+table)\s+"
    r"(?P<target>(?:\{\{.*?\}\}|[^\s({;])++)(?!\s+add\s+(?:primary|constraint|unique))",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"\{\{-?\s*\w+\s*-?\}\}$|\bthis\b")
_QUERIES = re.compile(r"\b(?:run_query|load_result|adapter\.execute)\s*\(")
_CATALOG = re.compile(r"\binformation_schema\b|\bduckdb_(?:columns|tables|views)\b")


def why_opaque(node: Node, macros_in: Callable[[str], list[str]] = lambda text: []) -> str | None:
    """Why no query could tell a model's lineage. `macros_in` gives the text of each macro that Jinja calls."""
    if node.language != "sql":
        return f"It is a {node.language.capitalize()} model."
    hooks = [text for hook in _post_hooks(node) for text in (hook, *macros_in(hook))]
    targets = [found["target"] for text in hooks for found in _WRITE.finditer(text)]
    if any(_VARIABLE.search(t) or node.identifier.lower() in re.findall(r"\w+", t.lower()) for t in targets):
        return "A post-hook may change its table after its query has run."
    return None


def opaque_by_macros(manifest: Any, nodes: Iterable[Node]) -> dict[str, str]:
    """Why, for each of these models whose macros do something that its SQL does not show."""
    from orchestration.project.rules import Macros

    macros = Macros(manifest.macros.values(), {"dbt", f"dbt_{manifest.metadata.adapter_type}"})

    def queries_data(entry: Any) -> bool:
        texts = [entry.raw_code, *macros.called_by(entry.raw_code)]
        parents = (manifest.nodes.get(parent) for parent in entry.depends_on.nodes)
        return any(_QUERIES.search(text) and not _CATALOG.search(text) for text in texts) or any(
            queries_data(parent) for parent in parents if parent and parent.is_ephemeral_model
        )

    reasons = {}
    for node in nodes:
        if reason := why_opaque(node, macros.called_by):
            reasons[node.name] = reason
        elif node.parents and queries_data(manifest.nodes[node.unique_id]):
            reasons[node.name] = "Its Jinja runs a query, and its SQL shows only the result."
    return reasons


def may_hide_logic(node: Node) -> bool:
    return node.sql is None or bool(_post_hooks(node))


def _post_hooks(node: Node) -> list[str]:
    hooks = listed(node.config.get("post-hook") or node.config.get("post_hook"))
    return [hook["sql"] if isinstance(hook, dict) else str(hook) for hook in hooks]


def listed(value: Any) -> list[Any]:
    """A dbt config that may be one item or several."""
    return value if isinstance(value, list) else [value] if value else []
