"""Which warehouse a target publishes to."""

import contextlib
from typing import Any

from orchestration.errors import WeirError
from orchestration.warehouse.duck.warehouse import DuckWarehouse
from orchestration.warehouse.generations import Warehouse
from orchestration.workspace import Workspace


def remember_target(workspace: Workspace, warehouse: Warehouse) -> None:
    """Have later commands read the warehouse that this run writes, if the profile's default is another."""
    from orchestration.project.profile import Target

    is_other = warehouse.engine == "trino"
    if workspace.target and not is_other:
        with contextlib.suppress(WeirError):
            is_other = Target(workspace, None, {}).engine == "trino"
    workspace.remember(workspace.target if is_other else None, warehouse.engine)


def open_warehouse(workspace: Workspace, variables: dict[str, Any] | None = None) -> Warehouse:
    """That of the workspace's target. Every DuckDB target has the same one."""
    from orchestration.project.profile import Target, may_name_trino

    def target() -> Target:
        return Target(workspace, workspace.target, variables or {})

    local = DuckWarehouse(workspace, lambda: target().tuning())
    if workspace.target or may_name_trino(workspace):
        try:
            chosen = target()
        except WeirError:
            # What is published on DuckDB can be read and rolled back while the project is broken.
            if workspace.target or workspace.last_run[1] != "duckdb" or not local.kept():
                raise
        else:
            if chosen.engine == "trino":
                from orchestration.project.trino_target import server_settings
                from orchestration.warehouse.trino.client import Server
                from orchestration.warehouse.trino.warehouse import TrinoWarehouse

                return TrinoWarehouse(workspace, Server(**server_settings(chosen)))
    return local
