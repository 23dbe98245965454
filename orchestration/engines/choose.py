"""Which warehouse a target publishes to."""

from typing import TYPE_CHECKING, Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.engines.duckdb.targets import TargetId
from orchestration.engines.duckdb.warehouse import DuckWarehouse
from orchestration.engines.engine import Engine
from orchestration.engines.trino.engine import TRINO
from orchestration.engines.warehouse import Warehouse
from orchestration.errors import WeirError
from orchestration.project import dbt_environment

if TYPE_CHECKING:
    from orchestration.project.profile import DbtTarget

ENGINES: dict[str, Engine] = {engine.name: engine for engine in (DUCKDB, TRINO)}


def remember_target(workspace: WorkspaceFolder, warehouse: Warehouse) -> None:
    """Have later commands that name no target read the warehouse that this run writes."""
    workspace.remember(warehouse.chosen_target, warehouse.engine.name)


def open_warehouse(workspace: WorkspaceFolder, variables: dict[str, Any] | None = None) -> Warehouse:
    """That of the workspace's target."""
    from orchestration.project.profile import DbtTarget

    try:
        target = DbtTarget(workspace, workspace.target, variables or {})
    except WeirError:
        # What is published on DuckDB can be read and rolled back while the project is broken.
        last_target, last_engine = workspace.last_run
        local = DuckWarehouse(workspace)
        if workspace.target not in (None, last_target) or last_engine != "duckdb" or not local.kept():
            raise
        local.chosen_target = last_target
        return local
    warehouse: Warehouse
    if target.engine == "trino":
        from orchestration.engines.trino.client import Server
        from orchestration.engines.trino.target import server_settings
        from orchestration.engines.trino.warehouse import TrinoWarehouse

        warehouse = TrinoWarehouse(workspace, Server(**server_settings(target)))
    else:
        warehouse = DuckWarehouse(workspace, target.tuning, _identity(target))
    warehouse.chosen_target = None if target.is_default else target.name
    return warehouse


def _identity(target: "DbtTarget") -> TargetId | None:
    """None where the path needs a variable that this command was not given."""
    files = {
        name: str(output.get("path") or "")
        for name, output in target.outputs.items()
        if output.get("type") != "trino"
    }
    try:
        file = str(target.get("path", ":memory:"))
    except WeirError:
        return None
    # dbt takes another path for another database. An edited path, though, is a file that has moved.
    variant = file if "{" in files[target.name] else ""
    if profile := dbt_environment.value("PROFILE"):
        variant = variant if profile == target.projects_profile else f"{profile} {variant}"
    return TargetId(target.name, file, variant, target.default_name, files)
