"""Notices of what a run skips, though its user may expect it to be read."""

from typing import TYPE_CHECKING

from orchestration.core import periods
from orchestration.core.project import Project
from orchestration.errors import nearest
from orchestration.landing.files import entries
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate

_SHOWN = 5


def misplaced_files(session: Session) -> list[str]:
    """What is in `landing/` and fills no table, with the folder that was probably meant."""
    tables = {session.landing_folder(node).name: node for node in session.landing_tables}
    if not tables:
        return []
    root = session.workspace.landing_dir
    read_in_place = " ".join(pattern for node in session.project.nodes.values() for pattern in node.files)
    present = entries(root)
    absent = [
        name for name, node in tables.items() if name not in present and not session.landing_files(node)
    ]
    notices = [f"There is no folder landing/{name}/, so {tables[name].name} has no rows." for name in absent]
    for name in [n for n in present if n not in tables and f"landing/{n}" not in read_in_place][:_SHOWN]:
        if meant := nearest(name, absent):
            fix = f"The files of {tables[meant].name} belong in landing/{meant}/."
        elif (root / name).is_dir():
            fix = "To land it, declare a table of that name in the source `landing`."
        else:
            fix = "A table's files belong in landing/<table>/."
        notices.append(f"landing/{name} is not read. {fix}")
    return notices


def unread_settings(project: Project) -> list[str]:
    causes = [problem.cause for problem in project.problems if not problem.blocking]
    more = [f"`weir doctor` lists {len(causes) - _SHOWN} more such keys."] if causes[_SHOWN:] else []
    return causes[:_SHOWN] + more


def incomplete_tables(result: RunResult) -> list[str]:
    """Name the tables without periods that a run has published from only some of the periods that are delivered."""
    if result.outcome != "published" or result.state is None:
        return []
    by_reason: dict[str, list[str]] = {}
    for name, table in result.state.tables.items():
        if table.state == "incomplete" and name in result.built and not result.state.layouts[name].period:
            by_reason.setdefault(table.reason, []).append(name)
    return [
        f"{names[0]} is incomplete, as {reason}."
        + f" `weir status` lists {len(names) - 1} more that are." * (len(names) > 1)
        for reason, names in by_reason.items()
    ]


def missed_batches(candidate: "Candidate") -> list[str]:
    """dbt rebuilds only a microbatch model's latest batches, whichever periods of its parents have changed."""
    changes, base = candidate.planner.changes, candidate.base
    notices = []
    for node in candidate.project.models:
        is_refreshed = candidate.full_refresh and node.name in candidate.scope.forced
        if not (node.microbatch and node.name in changes.built and node.name in base.tables) or is_refreshed:
            continue
        for name in (name for name in node.parents if name in changes.built and name in base.tables):
            latest = max(filter(periods.is_period, base.tables[name].periods), default="")
            changed = changes.built[name] - changes.equal[name]
            if late := [period for period in changed if periods.is_period(period) and period < latest]:
                notices.append(
                    f"{name} changed in {periods.describe(late)}, and dbt rebuilds only the latest batches of "
                    f"{node.name}. `weir run --full-refresh --select {node.name}` rebuilds them all."
                )
    return notices
