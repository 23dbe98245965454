"""The engines, and the warehouse that a target publishes to."""

from typing import Any

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.cluster import ClusterEngine
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.engines.duckdb.warehouse import DuckWarehouse
from orchestration.engines.engine import Engine
from orchestration.engines.spark.engine import SPARK
from orchestration.engines.trino.engine import TRINO
from orchestration.engines.warehouse import Warehouse
from orchestration.errors import WeirError

ENGINES: dict[str, Engine] = {engine.name: engine for engine in (DUCKDB, TRINO)}
"""By the `type` of a dbt target."""
CLUSTERS: dict[str, ClusterEngine] = {SPARK.name: SPARK}
"""The engines, other than DuckDB, on which `apply` runs."""


def cluster_engine(name: str, address: str | None = None) -> ClusterEngine | None:
    """Find the engine that `apply` is told to use. None stands for DuckDB."""
    if name != DUCKDB.name and name not in CLUSTERS:
        raise WeirError(
            f"`apply` has no engine '{name}'.", fix=f"Use {' or '.join([DUCKDB.name, *CLUSTERS])}."
        )
    if name == DUCKDB.name and address:
        raise WeirError("DuckDB has no master.", fix="Pass --engine spark, or leave out --master.")
    return CLUSTERS.get(name)


def remember_target(workspace: WorkspaceFolder, warehouse: Warehouse) -> None:
    """Have later commands that name no target read the warehouse that this run writes."""
    workspace.remember(warehouse.chosen_target, warehouse.engine.name)


def open_warehouse(workspace: WorkspaceFolder, variables: dict[str, Any] | None = None) -> Warehouse:
    """Open the warehouse of the workspace's target."""
    from orchestration.project.profile import DbtTarget

    try:
        target = DbtTarget(workspace, workspace.target, variables or {}, ENGINES)
    except WeirError:
        # What is published on DuckDB can be read and rolled back while the project is broken.
        last_target, last_engine = workspace.last_run
        local = DuckWarehouse(workspace)
        if workspace.target not in (None, last_target) or last_engine != DUCKDB.name or not local.kept():
            raise
        local.chosen_target, local.target_name = last_target, local.remembered_name
        return local
    warehouse = ENGINES[target.adapter.name].open_warehouse(target)
    warehouse.chosen_target = None if target.is_default else target.name
    warehouse.target_name = target.name
    return warehouse
