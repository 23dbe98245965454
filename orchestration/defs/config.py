"""What the launchpad can set for a run."""

from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.core.request import RunRequest
from orchestration.workspace import Workspace


class RunSettings(dg.Config):
    vars: dict[str, Any] | None = Field(
        None, description="dbt variables. Default: the published generation's."
    )
    target: str | None = Field(
        None, description="A target of the dbt profile. Default: the published generation's."
    )
    accept: list[str] = Field([], description="Checks whose present failures to let through.")
    reason: str | None = Field(None, description="Why, for the ledger. Needed with `accept`.")

    def request(self, workspace: Workspace) -> RunRequest:
        """Make the request. It keeps the published variables by default, so that it changes no rule by itself."""
        published = (Workspace.open(workspace.root, self.target) if self.target else workspace).session()
        return RunRequest(
            variables=published.variables if self.vars is None else self.vars,
            target=published.target,
            accept=self.accept,
            reason=self.reason,
        )
