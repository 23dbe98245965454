"""The job `publish`, which publishes a preview as `weir publish` does."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from orchestration.core.request import RunRequest
from orchestration.defs.cancelling import cancellable_op
from orchestration.defs.host import OpHost
from orchestration.workspace import Workspace

_USER_TAG = "user"
"""Dagster+ names in it whoever launched the run."""


class PublishSettings(dg.Config):
    preview: str = Field(description="The preview's name, as `weir preview --list` shows it.")
    by: str | None = Field(
        None, description="Who publishes it, for the history. Default: Dagster's login name."
    )
    target: str | None = Field(
        None, description="A target of the dbt profile. Default: the published generation's."
    )


def publish_job(workspace: Workspace) -> dg.JobDefinition:
    @dg.op(out={})
    @cancellable_op
    def publish_preview(context: dg.OpExecutionContext, config: PublishSettings) -> Iterator[Any]:
        host, by = OpHost(context, workspace), config.by or context.run.tags.get(_USER_TAG)
        request = RunRequest(target=config.target or workspace.session().target, run_id=context.run_id)
        request.remembers_target = not config.target
        host.tag({"weir/preview": config.preview})
        with workspace.hosted_publish(config.preview, by, request, host) as result:
            yield from host.events(result)

    @dg.job(description="Publish exactly the rows of a preview, with no rebuild, as `weir publish` does.")
    def publish() -> None:
        publish_preview()

    return publish
