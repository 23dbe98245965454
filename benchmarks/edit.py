"""One model of the meter sample is edited, and it and its three readers are built, checked and published."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.builds import Builds, install, say
from benchmarks.contenders import BIN, SCRIPT, SQLMESH, WEIR, environment_in
from benchmarks.figures import Figure, ratio
from benchmarks.timing import BenchmarkError, Timing

_TOTAL = "select region, period, sum(consumption_m3)"
_MODEL = Path("dbt_project/models/meters/region_period.sql")
_SERVED = "weir, with `weir serve` (the client's CPU and memory)"
_ROWS = {
    _SERVED: (WEIR, _MODEL),
    "weir, with no server": (WEIR, _MODEL),
    SQLMESH.name: (SQLMESH, Path("models/region_period.sql")),
}


def one_edited(builds: Builds, subscribers: int) -> Iterator[Figure]:
    """Each round adds 1 to the regions' totals, in workspaces that have had a full build."""
    sample, folders = builds.sample(subscribers), {}
    for number, (name, (contender, _)) in enumerate(_ROWS.items()):
        install(contender)
        folders[name] = contender.prepare(sample, builds.scratch / f"edit-{number}")
        contender.build(folders[name])
    script = SCRIPT.prepare(sample, builds.scratch / "edit-expected")
    timings: dict[str, list[Timing]] = {name: [] for name in _ROWS}
    with _serving(folders[_SERVED]):
        for _ in range(builds.repeat):
            _edit(script / "models.sql")
            (script / "warehouse.duckdb").unlink(missing_ok=True)
            SCRIPT.build(script)
            expected = SCRIPT.served(script)
            for name, (contender, model) in _ROWS.items():
                _edit(folders[name] / model)
                timings[name].append(contender.build(folders[name]))
                contender.confirm(folders[name], expected)
                say(f"{name}, one model edited: {timings[name][-1].wall:.2f} s")
    for name, times in timings.items():
        shutil.rmtree(folders[name])
        against = ratio(times, timings[SQLMESH.name], SQLMESH.name, 0.4 if name == _SERVED else None)
        case = f"{subscribers:,} subscribers, one model edited"
        yield Figure(case, name, times, [] if name == SQLMESH.name else [against])


def _edit(path: Path) -> None:
    text = path.read_text()
    if text.count(_TOTAL) != 1:
        raise BenchmarkError(f"{path} should have `{_TOTAL}` once. Has the sample changed?")
    path.write_text(text.replace(_TOTAL, f"{_TOTAL} + 1"))


@contextlib.contextmanager
def _serving(folder: Path) -> Iterator[None]:
    command = [str(BIN / "weir"), "serve", "--port", "0", "--json"]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, cwd=folder, env=environment_in(folder), stdout=subprocess.PIPE, stderr=errors
        ) as server:
            try:
                if is_ready := bool(server.stdout and server.stdout.readline()):
                    yield
            finally:
                server.send_signal(signal.SIGINT)
        errors.seek(0)
        said = errors.read()
    if not is_ready or "runs by itself" in said:
        raise BenchmarkError(f"`weir serve` did not do the commands:\n{said}")
