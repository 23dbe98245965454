"""What the launchpad can set for a run."""

from dataclasses import replace
from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.runs.request import Request
from orchestration.runs.warehouses import open_warehouse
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

    def request(self, workspace: Workspace) -> Request:
        """A run that nobody typed keeps the variables in force, so that it changes no rule by itself."""
        published = open_warehouse(replace(workspace, target=self.target or workspace.target)).published()
        variables, target = (published.ledger.variables, published.ledger.target) if published else ({}, None)
        return Request(
            variables=variables if self.vars is None else self.vars,
            target=self.target or workspace.target or target or None,
            accept=self.accept,
            reason=self.reason,
        )
