"""Ends the runs whose workers were killed."""

import contextlib
import time
from dataclasses import replace

from orchestration.core.results import as_json
from orchestration.engines.choose import open_warehouse
from orchestration.errors import WeirError
from orchestration.runs.calls import exclusive
from orchestration.runs.dagster_sync.remote import RemoteHost
from orchestration.server.runs.records import RunFolder, RunRecord, RunRecords
from orchestration.workspace import Workspace

_ORPHAN_SECONDS = 20
"""How long a new server waits for the workers of a killed one, which are cancelling their runs."""


def recover(workspace: Workspace) -> None:
    """Leave no run of an earlier server as pending or running, here or in Dagster."""
    records, deadline = RunRecords(workspace), time.monotonic() + _ORPHAN_SECONDS
    for folder in (records.folder(record.run_id) for record in records.all() if not record.is_over):
        while folder.is_held and time.monotonic() < deadline:
            time.sleep(0.05)
        if not folder.is_held:
            end_abandoned(workspace, folder, WeirError("The server was killed.", fix="Start the run again."))
    records.prune()
    with contextlib.suppress(WeirError), RemoteHost(workspace, lambda _: None) as dagster:
        dagster.end_killed_runs()


def end_abandoned(workspace: Workspace, folder: RunFolder, error: WeirError) -> None:
    """End a run that its worker did not. It has completed if it got as far as publishing."""
    if (record := folder.read()) is None or record.is_over:
        return
    if generation := _published_by(record, workspace):
        record.outcome, record.generation = "published", generation
        folder.end(record, "completed", f"Published generation {generation}. Then: {error.cause}")
    else:
        record.outcome, record.error = "failed", as_json(error)
        folder.end(record, "failed", error.cause)


def _published_by(record: RunRecord, workspace: Workspace) -> int | None:
    with contextlib.suppress(WeirError), exclusive():
        # With no target a run writes the profile's default, whichever the last run wrote.
        warehouse = open_warehouse(replace(workspace.current(), target=record.options.get("target")))
        for entry in warehouse.history():
            if (entry.run_id, entry.outcome) == (record.run_id, "published"):
                return entry.generation
    return None
