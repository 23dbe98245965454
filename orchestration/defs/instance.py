"""The workspace's Dagster instance."""

from typing import Any

import dagster as dg

from orchestration.config.yaml import parse_dbt_yaml
from orchestration.core.locks import locked
from orchestration.runs.dagster_sync.home import prepare_home
from orchestration.workspace import Workspace


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    """Open it for a short-lived process. Output is not captured, as that starts two more processes a step."""
    home = prepare_home(workspace)
    overrides: dict[str, Any] = {
        "compute_logs": {
            "module": "dagster._core.storage.noop_compute_log_manager",
            "class": "NoOpComputeLogManager",
        }
    }
    settings = parse_dbt_yaml((home / "dagster.yaml").read_bytes(), "dagster.yaml") or {}
    if not {"storage", "event_log_storage"} & set(settings):
        overrides["event_log_storage"] = {
            "module": "orchestration.defs.storage",
            "class": "PooledEventLog",
            "config": {"base_dir": str(home / "history" / "runs")},
        }
    # Two processes that both find the storage new would both create its tables.
    with locked(home / "weir.lock"):
        instance = dg.DagsterInstance.local_temp(str(home), overrides=overrides)
        instance.get_runs(limit=1)
        instance.get_asset_keys(limit=1)
    return instance


def prepare_queries(instance: dg.DagsterInstance, run_id: str) -> None:
    """Have SQLAlchemy compile the queries that recording a result takes, while the command is still building."""
    asset, storage = dg.AssetKey("weir_no_such_asset"), instance.event_log_storage
    check = dg.AssetCheckKey(asset, "none")
    instance.get_asset_records([asset])
    instance.fetch_materializations(asset, 1)
    instance.all_logs(run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED)
    storage.get_latest_asset_check_execution_by_key([check])
    storage.get_asset_check_partition_info([check])
