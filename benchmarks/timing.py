"""Times a whole process, with everything that it starts. Needs Linux."""

import contextlib
import ctypes
import os
import shlex
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

_SAMPLE_SECONDS = 0.1
_PR_SET_CHILD_SUBREAPER = 36


class BenchmarkError(Exception):
    """A command failed or gave a wrong answer, so its time means nothing."""


@dataclass(frozen=True)
class Timing:
    wall: float
    """Seconds until the command returned."""
    cpu: float
    """User and system seconds of all its processes, also of one that outlives it."""
    peak_mb: float
    """The most resident memory of its processes together. Pages that they share count for each."""
    output: str = ""

    def then(self, other: "Timing") -> "Timing":
        peak = max(self.peak_mb, other.peak_mb)
        return Timing(self.wall + other.wall, self.cpu + other.cpu, peak, other.output)


def typical(timings: Sequence[Timing]) -> Timing:
    """The median times, and the highest peak."""
    return Timing(
        statistics.median(each.wall for each in timings),
        statistics.median(each.cpu for each in timings),
        max(each.peak_mb for each in timings),
    )


def measure(
    command: Command,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    watch: Callable[[], None] = lambda: None,
) -> Timing:
    """Run a command to its end, calling `watch` ten times a second.

    Linux starts a child's peak memory at its parent's, so keep the calling process small.
    """
    # Orphans become this process's children, so that they are counted and cannot slow the next command.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            process_group=0,
        )
        sampler = _Sampler(process.pid, watch)
        sampler.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            usages = [usage]
            with contextlib.suppress(ChildProcessError):
                while True:
                    usages.append(os.wait4(-process.pid, 0)[2])
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            sampler.stop()
        output.seek(0)
        errors.seek(0)
        printed, complaints = (file.read().decode(errors="replace") for file in (output, errors))
    if process.returncode:
        shown = shlex.join(map(str, command))
        raise BenchmarkError(
            f"{shown} exited with {process.returncode}:\n{printed[-3000:]}{complaints[-3000:]}"
        )
    # Sampling can miss a short peak, which the kernel knows for each process alone.
    peak = max(sampler.peak_bytes, *(usage.ru_maxrss * 1024 for usage in usages))
    return Timing(wall, sum(usage.ru_utime + usage.ru_stime for usage in usages), peak / 1e6, printed)


class _Sampler(threading.Thread):
    def __init__(self, group: int, watch: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._group, self._watch = group, watch
        self._done = threading.Event()
        self.peak_bytes = 0

    def run(self) -> None:
        while not self._done.wait(_SAMPLE_SECONDS):
            pages = 0
            for entry in Path("/proc").iterdir():
                with contextlib.suppress(OSError):
                    if entry.name.isdigit() and os.getpgid(int(entry.name)) == self._group:
                        pages += int((entry / "statm").read_text().split()[1])
            self.peak_bytes = max(self.peak_bytes, pages * os.sysconf("SC_PAGE_SIZE"))
            self._watch()

    def stop(self) -> None:
        self._done.set()
        self.join()
