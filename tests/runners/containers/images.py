"""Images made of this machine's own Python and pyarrow, so that no registry is needed. They have nothing of weir."""

import re
import subprocess
import sys
import sysconfig
import tarfile
import time
from pathlib import Path

import pyarrow

from orchestration.runners.containers.container import LABEL
from orchestration.runners.containers.engine import Engine

PODMAN = Engine("podman")
_UNUSED = re.compile(
    r"/(site-packages|tests?|idlelib|include|ensurepip|config-[^/]*)(/|$)|flight|\.opt-\d\.pyc$"
)


def podman(*arguments):
    done = PODMAN.ask(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def import_image(name, files, *changes):
    """`files` has the source of each path in the image."""
    command = [*PODMAN.command, "import", "--quiet", *(f"--change={change}" for change in changes), "-", name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as importer:
        with tarfile.open(fileobj=importer.stdin, mode="w|", dereference=True) as archive:
            for path, source in files.items():
                archive.add(source, str(path), recursive=False)
        importer.stdin.close()
    assert importer.returncode == 0


def import_python(name):
    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    files = {python: python, python.with_name("python3"): python}
    for source, place in ((library, library), (Path(pyarrow.__file__).parent, library / "pyarrow")):
        found = (path.relative_to(source) for path in _files_in(source))
        files |= {place / path: source / path for path in found}
    programs = [python, *(source for source in files.values() if ".so" in source.name)]
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    files |= {Path(path): path for path in re.findall(r"(/\S+) \(0x", linked) if "/pyarrow/" not in path}
    import_image(name, files, f"ENV PATH={python.parent}")


def _files_in(folder):
    for path in folder.iterdir():
        if not _UNUSED.search(f"/{path.name}"):
            yield from _files_in(path) if path.is_dir() else [path]


def containers(folder):
    """The containers, running or not, of the jobs under this folder."""
    listed = podman("ps", "--all", f"--filter=label={LABEL}", f'--format={{{{index .Labels "{LABEL}"}}}}')
    return [job for job in listed.splitlines() if Path(job).is_relative_to(folder)]


def are_removed(folder):
    for _ in range(100):
        if not containers(folder):
            return True
        time.sleep(0.2)
    return False
