"""Lets weir rewrite each statement that dbt sends for a node or a hook. dbt has no setting or event for that."""

import contextlib
from collections.abc import Callable
from typing import Any
from unittest.mock import patch


def statements_filtered(rewrite: Callable[[str, str], str]) -> contextlib.AbstractContextManager[object]:
    """`rewrite` is given a unique id and a script, on the node's thread, and returns the script to send."""
    from dbt.adapters.sql.connections import SQLConnectionManager
    from dbt_common.events.contextvars import get_node_info

    add_query = SQLConnectionManager.add_query

    def filtered(manager: Any, sql: str, *arguments: Any, **options: Any) -> Any:
        return add_query(manager, rewrite(get_node_info().get("unique_id") or "", sql), *arguments, **options)

    return patch.object(SQLConnectionManager, "add_query", filtered)
