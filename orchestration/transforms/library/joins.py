"""What `left_join`, `inner_join` and `lookup_join` share."""

from typing import Any

from pydantic import Field

from orchestration.sql.trees import Expr
from orchestration.transforms.library.definition import Parameters
from orchestration.transforms.library.step import Step
from orchestration.transforms.spec.base import Name, Names, Value


class JoinParams(Parameters):
    reference: Name = Field(description="An input or link.")
    on: Names = Field(min_length=1, description="The column here, or several.")
    key: Names | None = Field(
        None, description="The reference's columns that must equal them. Default: `on`."
    )
    fields: Names | None = Field(None, description="The reference's columns to take. Default: all but `key`.")
    prefix: str | None = Field(None, description="Put before the name of each of `fields`.")


class OuterJoinParams(JoinParams):
    defaults: dict[str, Value] = Field(default_factory=dict, description="By field, a value to use for NULL.")


def reuse_join(step: Step, params: JoinParams, side: str) -> Expr:
    keys = [step.name(name, params.reference) for name in params.key or params.on]
    others = [name for name in step.columns_of(params.reference) if name not in keys]
    given: dict[str, Any] = params.model_dump(exclude_none=True)
    return step.reuse("join", **{"fields": others} | given | {"key": keys, "type": side})
