"""The queries whose lineage is a model's: its compiled SQL, and what its materialization adds."""

import re
from typing import Any

from orchestration.project.model import Node
from orchestration.sql import ident

_WRITES = re.compile(
    r"\b(update\s+\S.*?\sset|insert\s+(or\s+\w+\s+)?into|delete\s+from|merge\s+into|alter\s+table|replace\s+table)\b",
    re.IGNORECASE | re.DOTALL,
)
_SNAPSHOT_TIMES = ("dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def why_opaque(node: Node) -> str | None:
    """Why no query could tell a model's lineage."""
    if node.language != "sql":
        return f"It is a {node.language.capitalize()} model."
    if getattr(node, "queries_data", False) and node.parents:
        return "A macro runs a query while the model is compiled, and its SQL shows only the result."
    if any(_WRITES.search(hook) for hook in _post_hooks(node)):
        return "A post-hook writes to a table after the model's query has run."
    return None


def _post_hooks(node: Node) -> list[str]:
    hooks = _listed(node.config.get("post-hook") or node.config.get("post_hook"))
    return [hook["sql"] if isinstance(hook, dict) else str(hook) for hook in hooks]


def as_materialized(node: Node, sql: str) -> str:
    """A unique key decides which rows replace which, and a snapshot adds columns of its own."""
    key = ", ".join(_listed(node.config.get("unique_key")))
    if not key or node.materialized not in ("incremental", "snapshot"):
        return sql
    source = f"({sql.strip().rstrip(';')}\n)"
    if node.materialized == "incremental":
        return f"select distinct on ({key}) * from {source}"
    updated = node.config.get("updated_at") or "now()"
    checked = _listed(node.config.get("check_cols"))
    watched = "*columns(*)" if checked == ["all"] else ", ".join(checked) or updated
    names = node.config.get("snapshot_meta_column_names") or {}

    def named(expression: str, column: str) -> str:
        return f"{expression} as {ident(names.get(column) or column)}"

    added = [named(f"md5(concat({key}, {updated}))", "dbt_scd_id")]
    added += [named(f"max({updated}) over (partition by {key})", column) for column in _SNAPSHOT_TIMES]
    if node.config.get("hard_deletes") == "new_record":
        added.append(named(f"count(*) over (partition by {key})", "dbt_is_deleted"))
    return f"select distinct on ({key}) *, {', '.join(added)} from {source} where hash({watched}) > 0"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
