"""What the launchpad can set for a run."""

from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.core import periods
from orchestration.core.request import RunRequest
from orchestration.errors import UsageError, WeirError
from orchestration.runs.blocked_run import failures_of
from orchestration.runs.session import Session
from orchestration.workspace import Workspace

LAUNCHPAD = "the launchpad"


class RunSettings(dg.Config):
    vars: dict[str, Any] | None = Field(
        None, description="dbt variables. Default: the published generation's."
    )
    target: str | None = Field(
        None, description="A target of the dbt profile. Default: the published generation's."
    )
    accept: list[str] = Field(
        [],
        description="Checks to waive, each with its periods, as ceiling@2026-07. With `blocked_run`, without.",
    )
    blocked_run: str | None = Field(
        None, description="The id of a blocked run. Its failures are waived, if they are still the same."
    )
    reason: str | None = Field(
        None, description="Why, for the ledger. Needed with `accept` or `blocked_run`."
    )

    def request(self, workspace: Workspace) -> RunRequest:
        """Make the request. It keeps the published variables by default, so that it changes no rule by itself."""
        try:
            published = (Workspace.open(workspace.root, self.target) if self.target else workspace).session()
            variables = published.variables if self.vars is None else self.vars
            request = RunRequest(variables=variables, target=published.target, reason=self.reason)
            # One launch on another target must not move the assets, the sensors and the schedules to it.
            request.remembers_target = not self.target
            self._add_waiver(request, published)
        except WeirError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        return request

    def _add_waiver(self, request: RunRequest, published: Session) -> None:
        """The launchpad keeps its text for the next launch, so a waiver must not cover whatever fails then."""
        request.accept, run_id = self.accept, (self.blocked_run or "").strip()
        if bool(self.accept or run_id) != bool((self.reason or "").strip()):
            raise UsageError(
                "A waiver and its reason go together: the ledger records why a failure was let through.",
                place=LAUNCHPAD,
                fix="Give `reason` with `accept` or `blocked_run`, or give none of them.",
            )
        if run_id:
            request.accept_only = failures_of(published.warehouse, run_id, LAUNCHPAD)
            request.accept = self.accept or sorted({f"{m}.{check}" for m, check, _, _ in request.accept_only})
        elif bare := [name for name in self.accept if "@" not in name]:
            raise UsageError(
                f"The waiver of {bare[0]} names no period and no run, so it would also cover a later failure.",
                place=LAUNCHPAD,
                fix=f"Name its periods, as {bare[0]}@2026-07, or give the blocked run's id as `blocked_run`.",
            )


class JobSettings(RunSettings):
    """The job `weir_run` has no assets or partitions to say what it builds, so it takes these flags too."""

    select: list[str] = Field([], description="dbt selectors. Default: everything.")
    exclude: list[str] = Field([], description="dbt selectors for what to leave alone.")
    selector: str | None = Field(None, description="A selector of selectors.yml.")
    period: str | None = Field(None, description="Only these periods, as 2026-01..2026-06.")
    full: bool = Field(False, description="Land and rebuild what is selected, stale or not.")

    def request(self, workspace: Workspace) -> RunRequest:
        request = super().request(workspace)
        request.select, request.exclude, request.selector = self.select, self.exclude, self.selector
        try:
            request.periods, request.force = periods.parse(self.period) if self.period else None, self.full
        except WeirError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        return request
