"""Ends an op's run as cancelled when its process is interrupted."""

import contextlib
import functools
import signal
from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from orchestration.core.cancelling import cancellable

Op = Callable[..., Iterator[Any]]


def cancellable_op(op: Op) -> Op:
    """Have a signal stop all of an op's work. Dagster's own handlers reach neither dbt's threads nor DuckDB.

    Dagster fails a run that is interrupted with no request to terminate it. That is right for SIGTERM, which
    is how a machine is shut down, as such a run is then retried and reported. SIGINT is a person's doing.
    """

    @functools.wraps(op)
    def cancellable_work(context: Any, **inputs: Any) -> Iterator[Any]:
        with cancellable(ends_process=True) as cancellation:
            try:
                with contextlib.closing(op(context, **inputs)) as events:  # type: ignore[type-var]
                    for event in events:
                        yield event
                        # Dagster sets its own handlers each time that it asks for an event.
                        cancellation.take_signals()
            finally:
                if not cancellation.is_stopping:
                    cancellation.dismiss()
                elif cancellation.signal == signal.SIGINT:
                    report_cancelling(context.instance, context.run.run_id, "The run was interrupted.")

    return cancellable_work


def report_cancelling(instance: dg.DagsterInstance, run_id: str, why: str) -> None:
    """Have Dagster end the run as cancelled, and not as failed, when its op raises."""
    run = instance.get_run_by_id(run_id)
    if run and run.status == dg.DagsterRunStatus.STARTED:
        instance.report_run_canceling(run, why)
