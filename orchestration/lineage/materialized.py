"""What a materialization adds to a model's query, as SQL that has the same lineage."""

from orchestration.core.project import Node
from orchestration.lineage.hidden_logic import listed
from orchestration.sql import ident

_SNAPSHOT_TIMES = ("dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def as_materialized(node: Node, sql: str) -> str:
    """A unique key decides which rows replace which, and a snapshot adds columns of its own."""
    key = ", ".join(listed(node.config.get("unique_key")))
    if not key or node.materialized not in ("incremental", "snapshot"):
        return sql
    source = f"({sql.strip().rstrip(';')}\n)"
    if node.materialized == "incremental":
        return f"select distinct on ({key}) * from {source}"
    updated = node.config.get("updated_at") or "now()"
    checked = listed(node.config.get("check_cols"))
    watched = "*columns(*)" if checked == ["all"] else ", ".join(checked) or updated
    names = node.config.get("snapshot_meta_column_names") or {}

    def named(expression: str, column: str) -> str:
        return f"{expression} as {ident(names.get(column) or column)}"

    added = [named(f"md5(concat({key}, {updated}))", "dbt_scd_id")]
    added += [named(f"max({updated}) over (partition by {key})", column) for column in _SNAPSHOT_TIMES]
    if node.config.get("hard_deletes") == "new_record":
        added.append(named(f"count(*) over (partition by {key})", "dbt_is_deleted"))
    return f"select distinct on ({key}) *, {', '.join(added)} from {source} where hash({watched}) > 0"
