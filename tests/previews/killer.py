"""Runs a call on copies of a workspace, and kills it just before its first change to the disk, its second, and so on.

Usage: python -m tests.previews.killer WORKSPACE FOLDER CALL. The copies are left in FOLDER, and the last was not killed.
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import orchestration.runs.previews.build  # noqa: F401
from tests.previews.support import Previewed

CHANGES = {"os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir", "os.mkdir", "os.chmod"}


def changes_the_workspace(event, arguments):
    if event not in CHANGES and not (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        return False
    path = Path(str(arguments[0]))
    is_idle = (event == "os.mkdir" and path.is_dir()) or (event == "os.remove" and not os.path.lexists(path))
    is_scratch = (
        ".weir/cache" in str(path) or path.suffix == ".lock" or (event, path.suffix) == ("open", ".tmp")
    )
    return path.is_relative_to(sys.argv[2]) and not is_idle and not is_scratch


def kill_before(step):
    steps = itertools.count(1)

    def hear(event, arguments):
        if changes_the_workspace(event, arguments) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hear)


def main(workspace, folder, call):
    for step in itertools.count(1):
        copy = shutil.copytree(workspace, Path(folder) / f"{step:03d}", symlinks=True)
        if (child := os.fork()) == 0:
            kill_before(step)
            eval(call, {"space": Previewed(copy)})
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
