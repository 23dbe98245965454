"""The workspace's Dagster instance."""

import dagster as dg

from orchestration.defs.home import prepare_home
from orchestration.locks import locked
from orchestration.workspace import Workspace

_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    """For a short-lived process: standard output is not captured, as that starts two more processes a step."""
    home = prepare_home(workspace)
    # Two processes that both find the storage new would both create its tables.
    with locked(home / "weir.lock"):
        instance = dg.DagsterInstance.local_temp(str(home), overrides={"compute_logs": _NO_CAPTURE})
        instance.get_runs(limit=1)
        instance.get_asset_keys(limit=1)
    return instance
