"""The cases on the meter sample, with their targets."""

import contextlib
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.builds import Builds, say
from benchmarks.contenders import (
    BIN,
    DAGSTER_DBT,
    RESTATE_JULY,
    SCRIPT,
    SQLMESH,
    SQLMESH_BY_MONTH,
    WEIR,
    WEIR_RUN,
    WEIR_UNCACHED,
    Contender,
    run,
)
from benchmarks.figures import Figure, Ratio, ratio
from benchmarks.timing import BenchmarkError, Command, Timing

_PEERS = (DAGSTER_DBT, SQLMESH, SCRIPT)
_MONTH = Path("landing/readings/2026-07.parquet")
_IMPORT = '`python -c "import duckdb"`'
_QUICK: dict[str, Command] = {
    _IMPORT: [sys.executable, "-c", "import duckdb"],
    "`weir run`, nothing stale": WEIR_RUN,
    "`weir status`": [BIN / "weir", "status"],
    "`weir query`": [BIN / "weir", "query", "select * from region_serving order by region"],
    "`weir --help`": [BIN / "weir", "--help"],
}
_QUICK_ROUNDS = 5
"""For each repeat, as such short times vary more."""


def small(builds: Builds, subscribers: int) -> Iterator[Figure]:
    yield from _full_build(builds, subscribers, {DAGSTER_DBT: 0.4, SQLMESH: 1.6})
    uncached, theirs = builds.timed(subscribers, [WEIR_UNCACHED, SQLMESH])
    case = f"{subscribers:,} subscribers, first full build"
    yield Figure(case, WEIR_UNCACHED.name, uncached, [ratio(uncached, theirs, SQLMESH.name)])


def large(builds: Builds, subscribers: int) -> Iterator[Figure]:
    yield from _full_build(builds, subscribers, {SQLMESH: 0.9})


def _full_build(builds: Builds, subscribers: int, limits: dict[Contender, float]) -> Iterator[Figure]:
    case = f"{subscribers:,} subscribers, first full build"
    ours, *theirs = builds.timed(subscribers, [WEIR, *_PEERS])
    peers = list(zip(_PEERS, theirs, strict=True))
    yield Figure(
        case, WEIR.name, ours, [ratio(ours, times, peer.name, limits.get(peer)) for peer, times in peers]
    )
    for peer, times in peers:
        yield Figure(case, peer.name, times)


def month(builds: Builds, subscribers: int) -> Iterator[Figure]:
    """July comes again, each time with every index 1 higher, into workspaces that have had a full build."""
    changed = shutil.copytree(builds.sample(subscribers), builds.scratch / f"redelivered-{subscribers}")
    ours, theirs = (builds.published(subscribers, each) for each in (WEIR, SQLMESH_BY_MONTH))
    rewrite = f"copy (select * replace (index + 1 as index) from '{_MONTH}') to 'month.parquet'"
    timings: dict[Contender, list[Timing]] = {WEIR: [], SQLMESH_BY_MONTH: []}
    for _ in range(builds.repeat):
        run([sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", rewrite], changed)
        (changed / "month.parquet").replace(changed / _MONTH)
        shutil.copyfile(changed / _MONTH, ours / _MONTH)
        # The expected values are remembered by folder.
        changed = changed.rename(changed.with_name(f"{changed.name}+"))
        (theirs / "landing").unlink()
        (theirs / "landing").symlink_to(changed / "landing")
        expected = builds.expected(changed)
        timings[WEIR].append(WEIR.build(ours))
        timings[SQLMESH_BY_MONTH].append(run(RESTATE_JULY, theirs))
        for contender, folder in ((WEIR, ours), (SQLMESH_BY_MONTH, theirs)):
            contender.confirm(folder, expected)
            say(f"{contender.name}, one month delivered again: {timings[contender][-1].wall:.2f} s")
    for folder in (ours, theirs):
        shutil.rmtree(folder)
    case = f"{subscribers:,} subscribers, one month delivered again"
    weir, peer = timings.values()
    yield Figure(case, WEIR.name, weir, [ratio(weir, peer, "SQLMesh's restatement", 0.7)])
    yield Figure(case, "SQLMesh's restatement", peer)


def quick(builds: Builds, sizes: list[int]) -> Iterator[Figure]:
    for subscribers in sizes:
        folder = builds.published(subscribers)
        result = json.loads(run([*WEIR_RUN, "--json"], folder).output)
        if result["outcome"] != "unchanged" or result["built"]:
            found = f"the outcome was {result['outcome']}, with {len(result['built'])} models built"
            raise BenchmarkError(f"Nothing should be stale, but {found}. Was weir edited meanwhile?")
        say(f"Quick commands, {subscribers:,} subscribers")
        _warm_up, *rounds = (
            {name: run(command, folder) for name, command in _QUICK.items()}
            for _ in range(1 + _QUICK_ROUNDS * builds.repeat)
        )
        timings = {name: [each[name] for each in rounds] for name in _QUICK}
        for name, times in timings.items():
            ratios = [] if name == _IMPORT else [ratio(times, timings[_IMPORT], "the import", 4)]
            yield Figure(f"{subscribers:,} subscribers, published", name, times, ratios)


def spill(builds: Builds, subscribers: int, memory_limit: str, against: int) -> Iterator[Figure]:
    """One build, as it is long. The build that it is compared with has no memory limit."""
    (base,) = builds.timed(against, [WEIR])
    sample = builds.sample(subscribers)
    folder = WEIR.prepare(sample, builds.scratch / "spill")
    path = folder / "dbt_project" / "profiles.yml"
    profiles = yaml.safe_load(path.read_text())
    profiles["weir"]["outputs"]["dev"]["settings"] = {"memory_limit": memory_limit}
    path.write_text(yaml.safe_dump(profiles))
    spilled = [0]

    def watch() -> None:
        with contextlib.suppress(OSError):
            files = (folder / ".weir" / "candidates").rglob("duckdb_temp_*")
            spilled.append(sum(file.stat().st_size for file in files))

    say(f"weir, {subscribers:,} subscribers, in {memory_limit}")
    timings = [WEIR.build(folder, watch)]
    say(f"That took {timings[0].wall:.2f} s. Confirming its values")
    WEIR.confirm(folder, builds.expected(sample))
    shutil.rmtree(folder)
    case = f"{subscribers:,} subscribers, memory limit {memory_limit}"
    timed = (
        f"weir, with up to {max(spilled) / 1e6:,.0f} MB spilled" if max(spilled) else "weir, no spill seen"
    )
    # Ten times the rows may take twelve times as long.
    growth = ratio(timings, base, f"{against:,}", 1.2 * subscribers / against)
    yield Figure(case, timed, timings, [growth, Ratio(max(spilled) / 1e9, "1 GB spilled", 0)])
    yield Figure(case, f"weir, {against:,} subscribers and no limit", base)
