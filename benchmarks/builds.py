"""First full builds of the meter sample. Each is made once in a run, and shared by the cases that need it."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks import contenders
from benchmarks.contenders import BIN, ROOT, SCRIPT, SQLMESH, WEIR, Contender, run
from benchmarks.timing import Timing

_WARM_UP_SUBSCRIBERS = 200
_REFERENCE_MEMORY = "6GB"
"""For the untimed build that gives the expected values. At the largest size it would take most of the machine."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@cache
def install(contender: Contender) -> None:
    say(f"Getting {contender.name} ready")
    if contender.python == SQLMESH.python:
        contenders.install_sqlmesh()
    contenders.compile_bytecode(contender.python, ROOT / "orchestration")


@dataclass
class Builds:
    scratch: Path
    repeat: int
    _timings: dict[tuple[Contender, int], list[Timing]] = field(default_factory=dict)
    _served: dict[Path, dict[str, Any]] = field(default_factory=dict)
    _warm: set[Contender] = field(default_factory=set)

    def sample(self, subscribers: int) -> Path:
        """What `weir init` makes. Nothing runs in it."""
        folder = self.scratch / f"sample-{subscribers}"
        if not folder.exists():
            say(f"Writing {subscribers:,} subscribers")
            run(
                [BIN / "weir", "init", folder, "--subscribers", str(subscribers), "--format", "parquet"], ROOT
            )
        return folder

    def expected(self, sample: Path) -> dict[str, Any]:
        """The values that the hand-written script gives for a workspace's landing files."""
        if sample not in self._served:
            folder = SCRIPT.prepare(sample, self.scratch / "expected")
            models = folder / "models.sql"
            models.write_text(f"set memory_limit = '{_REFERENCE_MEMORY}';\n{models.read_text()}")
            SCRIPT.build(folder)
            self._served[sample] = SCRIPT.served(folder)
            shutil.rmtree(folder)
        return self._served[sample]

    def warm_up(self, contender: Contender) -> None:
        """An untimed build, which confirms the values and brings the tool's own files into memory."""
        if contender not in self._warm:
            install(contender)
            self._build(contender, _WARM_UP_SUBSCRIBERS, "warm-up")
            self._warm.add(contender)

    def timed(self, subscribers: int, those: Sequence[Contender]) -> list[list[Timing]]:
        """The contenders take turns, so that they meet the same load."""
        new = [contender for contender in those if (contender, subscribers) not in self._timings]
        for contender in new:
            self.warm_up(contender)
        for number in range(1, self.repeat + 1):
            for contender in new:
                timing = self._build(contender, subscribers, f"{number} of {self.repeat}")
                self._timings.setdefault((contender, subscribers), []).append(timing)
        return [self._timings[contender, subscribers] for contender in those]

    def published(self, subscribers: int, contender: Contender = WEIR) -> Path:
        """A workspace in which the sample has been built."""
        if not self._folder(contender, subscribers).exists():
            install(contender)
            self._build(contender, subscribers, "untimed")
        return self._folder(contender, subscribers)

    def _folder(self, contender: Contender, subscribers: int) -> Path:
        return self.scratch / f"{contender.name.replace(' ', '-')}-{subscribers}"

    def _build(self, contender: Contender, subscribers: int, label: str) -> Timing:
        sample = self.sample(subscribers)
        expected = self.expected(sample)
        folder = contender.prepare(sample, self._folder(contender, subscribers))
        timing = contender.build(folder)
        contender.confirm(folder, expected)
        say(f"{contender.name}, {subscribers:,} subscribers, {label}: {timing.wall:.2f} s")
        return timing
