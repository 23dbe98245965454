"""dbt's own account of running a node, kept for `run_results.json`."""

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Report:
    timing: list[dict[str, Any]] = field(default_factory=list)
    thread_id: str = "main"
    execution_time: float = 0
    adapter_response: dict[str, Any] = field(default_factory=dict)
    message: str | None = None
    failures: int | None = None
    where: str | None = None
    """The `where` config with which a test ran. weir may have narrowed it to some periods."""

    @classmethod
    def of(cls, result: Any) -> Self:
        return cls(
            [step.to_dict(omit_none=False) for step in result.timing],
            result.thread_id,
            result.execution_time,
            dict(result.adapter_response or {}),
            result.message,
            result.failures,
            getattr(result.node.config, "where", None),
        )
