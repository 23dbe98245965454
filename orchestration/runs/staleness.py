"""What has changed since a generation was built, estimated without reading or copying the warehouse."""

from dataclasses import replace
from functools import cached_property

from orchestration.core import graph, periods
from orchestration.core.ledger import Ledger, Measure, Table
from orchestration.core.periods import WHOLE
from orchestration.core.planner import Planner, Work
from orchestration.core.project import Node
from orchestration.core.scope import RunScope
from orchestration.runs.due import due_checks
from orchestration.runs.forecast import stale_reasons
from orchestration.runs.outside import Outside
from orchestration.runs.pending_periods import arriving_periods
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files, source_version, stale_sources


class Staleness:
    """The stale periods of each table.

    What can never be shown to be unchanged, such as the time of day, is left out: a run builds its readers again,
    but they would never count as current. `landed` are ledgers whose sources may have been made from today's files.
    Without one, each period of a changed file is taken to have changed.
    """

    def __init__(self, session: Session, ledger: Ledger, landed: list[Ledger]) -> None:
        self._session, self._ledger, project = session, ledger, session.project
        today = replace(ledger, tables=dict(ledger.tables))
        self._outside = Outside(session, today, known_changes_only=True)
        self._planner = Planner(project, ledger, today, RunScope.everything(project), self._outside.version)
        self.periods: dict[str, set[str]] = {}
        """By table. One without periods has `periods.WHOLE`."""
        self.reasons: dict[str, str] = {}
        for node in stale_sources(session, ledger, project.nodes):
            if node.name in ledger.tables and source_version(session, node) != session.token:
                self._enter_source(node, landed)
        planned = self._planner.forecast()
        self.periods |= planned
        self.reasons |= stale_reasons(self._planner, self._outside, planned)

    def _enter_source(self, node: Node, landed: list[Ledger]) -> None:
        session, today, before = self._session, self._planner.ledger, self._ledger.tables[node.name]
        exact = next((each for each in landed if not stale_sources(session, each, [node.name])), None)
        if exact:
            today.tables[node.name] = exact.tables[node.name]
        else:
            changed = self._periods_of_changed_files(node, before) or set(before.slices) or {WHOLE}
            guessed = dict.fromkeys(changed, Measure(1, "not read yet"))
            self._planner.record(node, Work(changed, whole=False), before.columns, guessed)
        old, new = _checksums(before), _checksums(today.tables[node.name])
        if changed := {period for period, _ in old.items() ^ new.items()}:
            self.periods[node.name] = changed
            files = sorted(changed_files(session, self._ledger, node)) if node.origin == "landing" else []
            more = f" and {len(files) - 1} more" * (len(files) > 1)
            self.reasons[node.name] = f"{files[0]}{more} changed" if files else "it may have changed"

    def _periods_of_changed_files(self, node: Node, table: Table) -> set[str]:
        if (
            node.origin != "landing"
            or not node.period
            or table.version != source_version(self._session, node)
        ):
            return set()
        return set().union(*arriving_periods(self._session, self._ledger, node).values())

    def is_current(self, name: str, period: str = WHOLE) -> bool:
        """Tell whether one period of a table, or by default all of it, is published and not stale."""
        if name not in self._ledger.tables:
            return False
        stale = self.periods.get(name)
        if stale is None or not periods.is_period(period) or WHOLE in stale:
            return stale is None
        return periods.regrain([period], self._ledger.tables[name].grain).isdisjoint(stale)

    @cached_property
    def due_checks(self) -> dict[str, str]:
        """Why each check, by its key, has not been evaluated as it is now defined."""
        planner, ledger = self._planner, self._ledger
        outside = Outside(self._session, ledger, known_changes_only=True)
        published = Planner(planner.project, ledger, ledger, planner.scope, outside.version)
        return due_checks(published, outside, self._session.started_at)

    @cached_property
    def lacking(self) -> dict[str, set[str]]:
        """For each table, the periods that have been delivered and that it was built without."""
        tables, today, nodes = self._ledger.tables, self._planner.ledger.tables, self._planner.project.nodes
        found: dict[str, set[str]] = {}
        for name in graph.parents_first(self._planner.project.parents):
            if name not in self.periods or name not in tables:
                continue
            node, own = nodes[name], set(tables[name].periods)
            if node.is_source:
                absent = set(today[name].periods) - own
            elif node.period:
                absent = (self.periods[name] & self._delivered_to(node, found)) - own
            else:
                absent = {period for parent in node.parents for period in found.get(parent, ())}
            if absent := set(filter(periods.is_period, absent)):
                found[name] = absent
        return found

    def _delivered_to(self, node: Node, lacking: dict[str, set[str]]) -> set[str]:
        tables = self._ledger.tables
        upstream = {period for name in node.parents if name in tables for period in tables[name].periods}
        return periods.regrain(upstream.union(*(lacking.get(name, ()) for name in node.parents)), node.grain)


def _checksums(table: Table) -> dict[str, str]:
    return {period: part.checksum for period, part in table.slices.items() if part.rows}
