"""What was measured, and its Markdown table."""

from dataclasses import dataclass, field
from typing import Any

from benchmarks.timing import Timing, typical

_HEADINGS = ("Case", "Timed", "Wall s", "Range", "CPU s", "Peak MB", "Ratio", "Target", "Result")


@dataclass(frozen=True)
class Ratio:
    """Of wall times, unless `of` says otherwise."""

    value: float
    of: str
    limit: float | None = None

    @property
    def met(self) -> bool | None:
        return None if self.limit is None else self.value <= self.limit


def ratio(ours: list[Timing], theirs: list[Timing], of: str, limit: float | None = None) -> Ratio:
    return Ratio(typical(ours).wall / typical(theirs).wall, of, limit)


@dataclass(frozen=True)
class Figure:
    case: str
    timed: str
    timings: list[Timing]
    ratios: list[Ratio] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        def numbers(timing: Timing) -> dict[str, float]:
            return {"wall_s": timing.wall, "cpu_s": timing.cpu, "peak_mb": timing.peak_mb}

        return {
            "case": self.case,
            "timed": self.timed,
            **numbers(typical(self.timings)),
            "runs": [numbers(timing) for timing in self.timings],
            "ratios": [{"value": r.value, "of": r.of, "limit": r.limit, "met": r.met} for r in self.ratios],
        }


def markdown(figures: list[Figure]) -> str:
    rows: list[tuple[str, ...]] = [_HEADINGS, ("---", "---", *["--:"] * 4, *["---"] * 3)]
    case = ""
    for figure in figures:
        timing, walls = typical(figure.timings), [each.wall for each in figure.timings]
        cells = (
            "" if figure.case == case else figure.case,
            figure.timed,
            f"{timing.wall:.2f}",
            f"{min(walls):.2f}–{max(walls):.2f}" if len(walls) > 1 else "",
            f"{timing.cpu:.2f}",
            f"{timing.peak_mb:,.0f}",
        )
        for number, verdict in enumerate([_verdict(each) for each in figure.ratios] or [("", "", "")]):
            rows.append((*(cells if number == 0 else [""] * len(cells)), *verdict))
        case = figure.case
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _verdict(ratio: Ratio) -> tuple[str, str, str]:
    shown = f"{ratio.value:.2f} × {ratio.of}"
    if ratio.limit is None:
        return shown, "", ""
    return shown, f"≤ {ratio.limit:.3g}", "met" if ratio.met else "**missed**"
