"""Writes what a materialization adds to a model's query as SQL that has the same lineage."""

from typing import Any

from orchestration.core.project import Node
from orchestration.sql import ident

_SNAPSHOT_TIMES = ("dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def as_materialized(node: Node, sql: str) -> str:
    """Wrap a model's query in its unique key, which decides the rows kept, and in a snapshot's own columns."""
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


def _listed(config: Any) -> list[str]:
    return config if isinstance(config, list) else [config] if config else []
