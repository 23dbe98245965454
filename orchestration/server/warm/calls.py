"""A function call in a warm worker, from both sides."""

import contextlib
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from orchestration.core.cancelling import cancellable
from orchestration.errors import BuildError, WeirError
from orchestration.server.warm.protocol import Channel

Work = Callable[..., Any]
"""A function that pickle can name. Its first argument is a function to call as soon as it may be cancelled."""


class WorkerError(BuildError):
    """A worker ended with no answer, or with an error that weir did not expect."""


class StoppingError(WorkerError):
    """The server is stopping, so a call was refused or cut short."""


class Call:
    """A call that is in progress. `files` stay open in the worker until it exits."""

    def __init__(self, address: str, work: Work, arguments: Sequence[Any], files: Sequence[int] = ()) -> None:
        try:
            self._channel = Channel.to_parent(address, "call", (work, arguments), list(files))
        except OSError as error:
            raise WorkerError(f"No worker could be started: {error}", fix="Restart `weir serve`.") from None
        self._message = self._channel.receive()
        self._worker: int | None = self._message[1] if self._message[0] == "started" else None

    def cancel(self) -> None:
        """Interrupt it, as Ctrl-C would. That is done once, as a second interrupt would cut a commit short."""
        worker, self._worker = self._worker, None
        if worker is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGINT)

    def result(self) -> Any:
        """Wait until the worker has exited, and return or raise what the function did."""
        (name, value), answers = self._message, []
        with contextlib.closing(self._channel):
            while name not in ("exited", "lost"):
                answers += [value] if name == "answer" else []
                name, value = self._channel.receive()
        self._worker = None
        if not answers:
            how = f"was killed by signal {-value}" if value and value < 0 else "stopped"
            raise WorkerError(f"The worker {how}.", fix="It may have run out of memory. Try again.")
        if isinstance(answers[0], WeirError):
            raise answers[0]
        return answers[0]


def answer_call(channel: Channel, request: tuple[Work, Sequence[Any]], files: list[int]) -> None:
    work, arguments = request
    for descriptor in files:
        os.set_inheritable(descriptor, False)
    with cancellable(ends_process=True) as cancellation:
        try:
            answer = work(lambda: channel.send("started", os.getpid()), *arguments)
        except BaseException as error:
            answer = _expected(error, cancellation.is_stopping)
        for number in cancellation.numbers:
            signal.signal(number, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            channel.send("answer", answer)
        if cancellation.is_stopping:
            # Python's own exit aborts if a thread of dbt's is still inside DuckDB.
            os._exit(0)
        cancellation.dismiss()


def _expected(error: BaseException, is_cancelled: bool) -> WeirError:
    if is_cancelled:
        return StoppingError("It was cancelled, as the server is stopping.", fix="Try again once it is back.")
    if isinstance(error, WeirError):
        return error
    traceback.print_exception(error, file=sys.stderr)
    # Its message may quote a restricted value.
    return WorkerError(
        f"weir stopped on an unexpected {type(error).__name__}.",
        fix="The server's standard error has the traceback.",
    )
