"""A run inside a Dagster op: the UI's button, a backfill, the schedule or the sensor."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dagster as dg

from orchestration.core.request import RunRequest
from orchestration.defs.events import record
from orchestration.defs.python_steps import launch
from orchestration.defs.sync import RequestedAssets
from orchestration.errors import WeirError
from orchestration.runners.job import Job, JobReport
from orchestration.runs.host import WORKSPACE_TAG, Host
from orchestration.runs.result import RunResult
from orchestration.workspace import Workspace


class OpHost(Host):
    def __init__(self, context: dg.OpExecutionContext, workspace: Workspace) -> None:
        super().__init__(context.log.info)
        self._context = context
        self._workspace = workspace
        self._metrics: dict[str, dict[str, Any]] = defaultdict(dict)
        """Python steps' metrics, by table. In the ledger, a timing would count as a change."""

    def add_notice(self, result: RunResult, notice: str) -> None:
        self._context.log.warning(notice)

    def tag(self, tags: dict[str, str]) -> None:
        own = {WORKSPACE_TAG: str(self._workspace.root)}
        self._context.instance.add_run_tags(self._context.run_id, tags | own)

    def launch_step(self, job: Job, model: str) -> JobReport:
        report = launch(self._context, self._workspace, job)
        for table in (model, job.name):
            self._metrics[table] |= {f"runner/{key}": value for key, value in report.metrics.items()}
        return report

    def events(self, result: RunResult, requested: RequestedAssets | None = None) -> Iterator[Any]:
        return record(self._context, self._workspace, result, requested or RequestedAssets(), self._metrics)

    def run(self, request: RunRequest, requested: RequestedAssets | None = None) -> Iterator[Any]:
        """Do a run, and yield its events while the writer's lock is still held."""
        with self._workspace.hosted_run(replace(request, run_id=self._context.run_id), self) as result:
            yield from self.events(result, requested)

    def check(self) -> Iterator[Any]:
        """Evaluate the checks, and yield their events."""
        try:
            result = self._workspace.hosted_check(RunRequest(run_id=self._context.run_id), self)
        except WeirError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        yield from self.events(result)
