"""Stops an invocation of dbt when its run is cancelled."""

import contextlib
import threading
from collections.abc import Iterator
from unittest.mock import patch

from dbt.adapters.factory import FACTORY
from dbt.cli.main import dbtRunner, dbtRunnerResult
from dbt.graph.thread_pool import DbtThreadPool

from orchestration.core import cancelling
from orchestration.project.dbt_patches import without_stack_walks
from orchestration.project.speedups.user_cache import CACHE

_PATIENCE_SECONDS = 3


def invoke_until_cancelled(runner: dbtRunner, command: list[str]) -> dbtRunnerResult:
    """Invoke dbt, and raise an interrupt, Python's or Dagster's, that it returns as any other error."""
    with _stoppable(), without_stack_walks():
        invoked = runner.invoke(command)
    CACHE.save()
    if invoked.exception is not None and not isinstance(invoked.exception, Exception | SystemExit):
        raise invoked.exception
    return invoked


class _Queries:
    """dbt cancels its threads' queries only once, and never a hook's, which runs on the main thread."""

    def interrupt(self) -> None:
        for adapter in list(FACTORY.adapters.values()):
            adapter.cancel_open_connections()  # type: ignore[attr-defined]


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    """Cancel dbt's queries on a signal, and stop afterwards, whatever dbt made of it."""
    join = DbtThreadPool.join

    def join_briefly(pool: DbtThreadPool) -> None:
        """Nothing can stop a Python model's own code, so a process that is about to end leaves it running."""
        if not cancelling.is_process_ending():
            join(pool)
            return
        joining = threading.Thread(target=join, args=[pool], daemon=True)
        joining.start()
        joining.join(_PATIENCE_SECONDS)

    cancelling.stop_if_cancelled()
    cancelling.watch(queries := _Queries())
    try:
        with patch.object(DbtThreadPool, "join", join_briefly):
            yield
    finally:
        del queries
    cancelling.stop_if_cancelled()
