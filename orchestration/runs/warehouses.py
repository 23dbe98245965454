"""Which warehouse a target publishes to."""

from typing import TYPE_CHECKING, Any

from orchestration.errors import WeirError
from orchestration.project import dbt_environment
from orchestration.warehouse.duck.targets import TargetId
from orchestration.warehouse.duck.warehouse import DuckWarehouse
from orchestration.warehouse.generations import Warehouse
from orchestration.workspace import Workspace

if TYPE_CHECKING:
    from orchestration.project.profile import Target


def remember_target(workspace: Workspace, warehouse: Warehouse) -> None:
    """Have later commands that name no target read the warehouse that this run writes."""
    workspace.remember(warehouse.chosen_target, warehouse.engine)


def open_warehouse(workspace: Workspace, variables: dict[str, Any] | None = None) -> Warehouse:
    """That of the workspace's target."""
    from orchestration.project.profile import Target

    try:
        target = Target(workspace, workspace.target, variables or {})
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
        from orchestration.project.trino_target import server_settings
        from orchestration.warehouse.trino.client import Server
        from orchestration.warehouse.trino.warehouse import TrinoWarehouse

        warehouse = TrinoWarehouse(workspace, Server(**server_settings(target)))
    else:
        warehouse = DuckWarehouse(workspace, target.tuning, _identity(target))
    warehouse.chosen_target = None if target.is_default else target.name
    return warehouse


def _identity(target: "Target") -> TargetId | None:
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
