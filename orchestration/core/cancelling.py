"""Cancels work on SIGINT or SIGTERM, wherever it has got to.

A `KeyboardInterrupt` alone is not enough. dbt and DuckDB turn it into errors of their own, it reaches no thread but
the main one, and Python cannot raise it while that thread is inside a long query. So the signal is also remembered,
and a second thread interrupts whatever is being watched.
"""

import contextlib
import os
import signal
import threading
import time
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

_REPEAT_SECONDS = 0.2
_GRACE_SECONDS = 3
"""A signal that comes this soon after the first is a copy of it, as when a process and its group are both sent one."""


class Interruptible(Protocol):
    def interrupt(self) -> None:
        """Stop what is running, if anything is. It is called from another thread, and again and again."""


class CancelledError(Exception):
    """Stops the work of a thread other than the main one."""


@dataclass
class Cancellation:
    """The signals that the outermost `cancellable` block has received."""

    ends_process: bool
    numbers: tuple[int, ...] = ()
    """The signals that it handles."""
    signal: int | None = None
    received_at: float = 0.0
    is_too_late: bool = False
    """The call in progress has settled its outcome, and finishes though a signal comes."""
    was_too_late: bool = False
    """A call has settled its outcome, so something may have been published."""
    is_stopping: bool = False

    def take_signals(self) -> None:
        for number in self.numbers:
            signal.signal(number, self._receive)

    def dismiss(self) -> None:
        """Let the block end as if no signal had come."""
        self.signal, self.is_stopping = None, False

    def _receive(self, number: int, _: object) -> None:
        is_first = self.signal is None
        if is_first:
            self.signal, self.received_at = number, time.monotonic()
        if (is_first and not self.is_too_late) or time.monotonic() > self.received_at + _GRACE_SECONDS:
            self.is_stopping = True
            raise KeyboardInterrupt


_current: Cancellation | None = None
_watched: "weakref.WeakValueDictionary[int, Interruptible]" = weakref.WeakValueDictionary()


@contextlib.contextmanager
def cancellable(*, ends_process: bool = False) -> Iterator[Cancellation]:
    """Have a signal end the block with a `KeyboardInterrupt`, whatever error it was turned into on the way.

    A program's own handlers are left alone, unless the block is the process's one job: that is `ends_process`.
    """
    if threading.current_thread() is not threading.main_thread():
        yield Cancellation(ends_process)
        return
    is_outermost = _current is None
    with _listening(ends_process) if _current is None else contextlib.nullcontext(_current) as state:
        was_too_late = state.is_too_late
        try:
            yield state
        except Exception:
            if not state.is_stopping:
                raise
            raise KeyboardInterrupt from None
        finally:
            state.is_too_late = was_too_late
        if state.is_stopping or (state.signal and is_outermost):
            raise KeyboardInterrupt


def watch(work: Interruptible) -> None:
    """Interrupt this on a signal, for as long as it exists."""
    _watched[id(work)] = work


def is_cancelled() -> bool:
    return _current is not None and _current.is_stopping


def is_process_ending() -> bool:
    return _current is not None and _current.is_stopping and _current.ends_process


def hears_sigint() -> bool:
    """Tell whether a SIGINT would cancel this thread's work, and do nothing else to the program."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and _current is not None and signal.getsignal(signal.SIGINT) == _current._receive


def stop_if_cancelled() -> None:
    if is_cancelled():
        is_main = threading.current_thread() is threading.main_thread()
        raise KeyboardInterrupt if is_main else CancelledError("It was cancelled.")


def last_chance_to_cancel() -> None:
    """Stop if a signal has come. Otherwise the innermost block runs to its end, so that a commit is never cut short."""
    if _current is not None and threading.current_thread() is threading.main_thread():
        stop_if_cancelled()
        _current.is_too_late = _current.was_too_late = True


@contextlib.contextmanager
def _listening(ends_process: bool) -> Iterator[Cancellation]:
    global _current
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    taken = {n: old for n, old in handlers.items() if ends_process or old is signal.default_int_handler}
    state = Cancellation(ends_process, tuple(taken))
    with _interrupting(state):
        try:
            _current = state
            state.take_signals()
            yield state
        finally:
            _current = None
            for number, old in taken.items():
                # A generator may be closed after someone else has set a handler.
                if signal.getsignal(number) == state._receive:
                    signal.signal(number, old)


@contextlib.contextmanager
def _interrupting(state: Cancellation) -> Iterator[None]:
    """Interrupt what is watched, from a thread that hears of a signal before Python can run its handler."""
    heard, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    earlier, is_over = signal.set_wakeup_fd(wakeup), threading.Event()

    def listen() -> None:
        while (received := os.read(heard, 1)) != b"\0":
            if earlier != -1:
                # An event loop that this block runs within is waiting for its signals.
                with contextlib.suppress(OSError):
                    os.write(earlier, received)
            # Work that starts just after one interrupt needs another.
            while received[0] in state.numbers and not state.is_too_late and not is_over.is_set():
                for reference in _watched.valuerefs():
                    with contextlib.suppress(Exception):  # it may have been closed
                        reference().interrupt()  # type: ignore[union-attr]
                if is_over.wait(_REPEAT_SECONDS) or (state.signal and not state.is_stopping):
                    break

    thread = threading.Thread(target=listen, name="weir-cancelling", daemon=True)
    thread.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        is_over.set()
        os.write(wakeup, b"\0")
        thread.join()
        os.close(wakeup)
        os.close(heard)
