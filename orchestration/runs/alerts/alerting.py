"""What a run, a check or a rollback does for alerts. Where none were ever set up, it imports nothing more."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from orchestration.core.cancelling import is_cancelled
from orchestration.errors import BuildError, UsageError, WeirError
from orchestration.runs.alerts.destinations import is_configured
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session

if TYPE_CHECKING:
    from orchestration.runs.alerts.notifier import Notifier


class Alerting:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.result: RunResult | None = None
        self._notifier: Notifier | None = None

    def enter(self, result: RunResult) -> None:
        """Take the result. A writer does this under its lock, so that results are entered in order."""
        self.result = result
        # A run with no URLs still keeps the log true, for the next run that has some.
        is_in_use = is_configured() or (self.session.workspace.state_dir / "alerts").exists()
        if is_in_use and not isinstance(result.error, UsageError):
            with self._harmless(result):
                from orchestration.runs.alerts.notifier import Notifier

                self._notifier = Notifier(self.session)
                self._notifier.enter(result)

    def send(self) -> None:
        if self._notifier and self.result:
            with self._harmless(self.result):
                for notice in self._notifier.send():
                    self.session.host.add_notice(self.result, notice)

    @contextlib.contextmanager
    def _harmless(self, result: RunResult) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.session.host.add_notice(
                result, f"Alerts could not be sent: {getattr(error, 'cause', error)}"
            )


@contextlib.contextmanager
def alerting(session: Session, kind: Literal["run", "check", "rollback"] = "run") -> Iterator[Alerting]:
    """Send the alerts of a result that is entered within the block, once it has ended and released any lock.

    An error that ends a run or a check with no result is a failure too. A cancellation is not.
    """
    alerts = Alerting(session)
    try:
        yield alerts
    except Exception as error:
        if alerts.result is None and kind != "rollback" and not is_cancelled():
            unexpected = BuildError(f"It stopped unexpectedly: {type(error).__name__}: {error}")
            found = error if isinstance(error, WeirError) else unexpected
            alerts.enter(RunResult("failed", session.run_id, error=found, checks_only=kind == "check"))
        raise
    finally:
        alerts.send()
