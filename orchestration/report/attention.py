"""Sorts what needs attention by its kind, the most urgent first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orchestration.drills.results import Drill
from orchestration.report.findings import Findings
from orchestration.report.grid import GridRow
from orchestration.report.tables import STATE_TONES, TableView


@dataclass(frozen=True)
class Concern:
    key: str
    title: str
    tone: str
    noun: str
    """What each item is: a `check`, a `table` or a `drill`."""
    items: list[Any]
    is_always_counted: bool = True
    """Whether the page says so when there are none."""

    @property
    def entries(self) -> list[Any]:
        """What the page lists. Tables that are in their state for one reason are one entry, a list."""
        if self.noun != "table":
            return self.items
        groups: dict[str, list[TableView]] = {}
        for view in self.items:
            groups.setdefault(view.state.reason, []).append(view)
        return list(groups.values())


def concerns(
    blocking: list[GridRow], described: Findings, views: Mapping[str, TableView], drills: list[Drill]
) -> list[Concern]:
    def tables(state: str, title: str, is_always_counted: bool = True) -> Concern:
        found = [view for view in views.values() if view.state and view.state.state == state]
        has_states = any(view.state for view in views.values())
        return Concern(state, title, STATE_TONES[state], "table", found, is_always_counted and has_states)

    return [
        tables("failed", "Failed"),
        Concern("blocking", "Blocking", "fail", "check", blocking),
        tables("incomplete", "Incomplete"),
        Concern("waived", "Waived", "waived", "check", described.having("waived")),
        Concern("blind", "Blind spots", "warn", "drill", [d for d in drills if d.blind_spot], bool(drills)),
        Concern("warned", "Warnings", "warn", "check", described.having("warn")),
        Concern("unknown", "Not evaluated", "unknown", "check", described.having("unknown"), False),
        tables("stale", "Stale"),
        tables("missing", "Not built", False),
    ]
