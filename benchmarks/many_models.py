"""One edit in a project of many models. The same five are rebuilt at each size, so what grows is overhead."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.builds import Builds, install, say
from benchmarks.contenders import BIN, WEIR, run
from benchmarks.figures import Figure, Ratio, ratio
from benchmarks.timing import BenchmarkError, Timing, typical

CHAIN = 10
"""Models stand in chains of this length, each chain on the one source and with a test at its end."""
_EDITED = 5
_ROWS = 100
_SLOPE_LIMIT = 1.5
"""Where sizes double, the cost of one more model stays the same if growth is linear, and doubles if quadratic."""


def one_edited(builds: Builds, sizes: list[int]) -> Iterator[Figure]:
    install(WEIR)
    folders = {size: builds.scratch / f"models-{size}" for size in sorted(sizes)}
    first = {}
    for size, folder in folders.items():
        _write_project(folder, size)
        first[size] = _run(folder, range(size))
        say(f"{size:,} models, first build: {first[size].wall:.2f} s")
    edits: dict[int, list[Timing]] = {size: [] for size in folders}
    for step in range(2, builds.repeat + 2):
        for size, folder in folders.items():
            edits[size].append(_edit(folder, step))
            say(f"{size:,} models, one edited: {edits[size][-1].wall:.2f} s")
    slopes = {b: (typical(edits[b]).wall - typical(edits[a]).wall) / (b - a) for a, b in pairwise(folders)}
    before = {b: a for a, b in pairwise(folders)}
    for size in folders:
        timed, ratios = f"{size:,} models", []
        if earlier := before.get(size):
            timed += f", {slopes[size] * 1000:.1f} ms for each added"
            ratios.append(ratio(edits[size], edits[earlier], f"{earlier:,} models", size / earlier))
            if slopes.get(earlier, 0) > 0:
                ratios.append(
                    Ratio(slopes[size] / slopes[earlier], "the cost of each added before", _SLOPE_LIMIT)
                )
        yield Figure(
            f"One model edited; it and its {CHAIN - _EDITED - 1} readers built", timed, edits[size], ratios
        )
    for size, timing in first.items():
        yield Figure("The same projects, first full build", f"{size:,} models", [timing])


def _write_project(folder: Path, size: int) -> None:
    (folder / "models").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: many\nprofile: many\nmodels: {+materialized: table}\n")
    (folder / "profiles.yml").write_text("many: {target: dev, outputs: {dev: {type: duckdb}}}\n")
    (folder / "models" / "sources.yml").write_text("sources: [{name: landing, tables: [{name: events}]}]\n")
    (folder / "landing" / "events").mkdir(parents=True)
    rows = "".join(f"{row},1\n" for row in range(_ROWS))
    (folder / "landing" / "events" / "events.csv").write_text(f"id,amount\n{rows}")
    for number in range(size):
        _write_model(folder, number, step=1)
        if number % CHAIN == CHAIN - 1:
            tests = f"models: [{{name: m{number}, columns: [{{name: id, data_tests: [unique]}}]}}]\n"
            (folder / "models" / f"m{number}.yml").write_text(tests)


def _write_model(folder: Path, number: int, step: int) -> None:
    parent = f"ref('m{number - 1}')" if number % CHAIN else "source('landing', 'events')"
    query = f"select id, amount::bigint + {step} as amount from {{{{ {parent} }}}}\n"
    (folder / "models" / f"m{number}.sql").write_text(query)


def _edit(folder: Path, step: int) -> Timing:
    _write_model(folder, _EDITED, step)
    timing = _run(folder, range(_EDITED, CHAIN))
    query = f"select distinct amount from m{CHAIN - 1}"
    found = json.loads(run([BIN / "weir", "query", query, "--json"], folder).output)
    if found != [{"amount": CHAIN + step}]:
        raise BenchmarkError(f"The edit did not reach the last reader, which has {found}.")
    return timing


def _run(folder: Path, expected: range) -> Timing:
    timing = run([BIN / "weir", "run", "--json"], folder)
    built, names = set(json.loads(timing.output)["built"]), {f"m{number}" for number in expected}
    if built != names:
        raise BenchmarkError(
            f"weir built {sorted(built - names)} without need, and left {sorted(names - built)}."
        )
    return timing
