"""What a worker takes over from the command that it stands for, and what the two must already have in common."""

import contextlib
import fcntl
import io
import os
import resource
import signal
import sys
import time
from pathlib import Path
from typing import Any

import orchestration

_LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]


def identity() -> dict[str, object]:
    """Describe what a fork cannot change. Each key names a difference in a message."""
    namespaces = [path.stat().st_ino for path in sorted(Path("/proc/self/ns").glob("*"))]
    return {
        "installation of weir": (sys.version, sys.prefix, orchestration.__file__),
        "user": (os.getuid(), os.geteuid(), os.getegid(), sorted(os.getgroups())),
        "container": (Path("/").stat().st_ino, namespaces),
        # The parent is started with -P, which only keeps its folder off the module path.
        "set of Python options": (sys.flags[:-2], sys.warnoptions, sys._xoptions),
    }


def open_files() -> list[int]:
    """List the descriptors that this process inherited, such as the shell's for `<(...)`."""
    found = []
    for entry in Path("/dev/fd").iterdir():
        with contextlib.suppress(OSError):  # the listing's own has been closed
            found += [int(entry.name)] if os.get_inheritable(int(entry.name)) else []
    return sorted(found)


def capture(files: list[int]) -> dict[str, Any]:
    os.umask(umask := os.umask(0o077))
    return {
        "identity": identity(),
        "arguments": sys.argv,
        "environment": dict(os.environ),
        "folder": str(Path.cwd()),
        "module_path": sys.path,
        "files": files,
        "umask": umask,
        "limits": {limit: resource.getrlimit(limit) for limit in _LIMITS},
        "priority": os.getpriority(os.PRIO_PROCESS, 0),
        "cores": os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None,
        "ignored": _ignored_signals(),
    }


def _ignored_signals() -> list[int]:
    return [int(n) for n in signal.valid_signals() if signal.getsignal(n) == signal.SIG_IGN]


def adopt_signals(ignored: list[int]) -> None:
    """Ignore what the command does, and no more: the server may have been started by `nohup`."""
    for number in {*_ignored_signals(), *ignored}:
        signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)


def adopt_settings(state: dict[str, Any]) -> None:
    """Take on all but the files and signals. An `OSError` or a `ValueError` means that this process may not."""
    os.chdir(state["folder"])
    os.umask(state["umask"])
    for limit, values in state["limits"].items():
        if resource.getrlimit(limit) != values:
            resource.setrlimit(limit, values)
    os.setpriority(os.PRIO_PROCESS, 0, state["priority"])
    if state["cores"]:
        os.sched_setaffinity(0, state["cores"])
    os.environ.clear()
    os.environ.update(state["environment"])
    time.tzset()
    sys.argv[:], sys.path[:] = state["arguments"], state["module_path"]


def moved_above(descriptor: int, numbers: list[int]) -> int:
    """Give a descriptor a number that is none of these."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, max(numbers) + 1)
    os.close(descriptor)
    return moved


def adopt_files(received: list[int], numbers: list[int]) -> None:
    """Open the received files under the numbers that the command has them."""
    for number, descriptor in zip(numbers, [moved_above(each, numbers) for each in received], strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # The object stays, as loaded modules hold it. Python buffers it by line on a terminal alone.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=sys.stdout.isatty())
