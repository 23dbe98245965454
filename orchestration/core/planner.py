"""Which periods of a model are stale.

Each slice of the ledger records the rule and the input checksums that built it, and is stale when
either differs from today's. So no list of pending work is kept, and none can be lost.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from orchestration.core.ledger import Columns, Ledger, Measure, Slice, Table, empty_measure
from orchestration.core.periods import WHOLE
from orchestration.core.project import Node, Project
from orchestration.core.scope import RunScope, periods_read, periods_reading
from orchestration.core.storage import digest


@dataclass
class Work:
    periods: set[str]
    whole: bool
    """Build the whole table, and not only `periods`."""


@dataclass
class Changes:
    """Periods by node. A node without periods has the one `periods.WHOLE`."""

    built: dict[str, set[str]] = field(default_factory=dict)
    equal: dict[str, set[str]] = field(default_factory=dict)
    """The part of `built` whose checksum stayed as it was."""


def new_table(node: Node) -> Table:
    """Make the ledger's entry for a node that has no rows yet."""
    return Table(
        node.kind,
        node.schema,
        node.identifier,
        node.catalog,
        stored=node.has_table,
        is_view=node.materialized == "view",
        period=node.period,
        grain=node.grain,
        asset_key=node.asset_key,
        first_rule=node.rule,
    )


class Inputs:
    """What one node reads, according to one ledger."""

    def __init__(self, node: Node, ledger: Ledger, outside: str) -> None:
        self._node = node
        tables = {name: ledger.tables[name] for name in node.parents if name in ledger.tables}
        self.by_period = {name: table for name, table in tables.items() if node.period and table.period}
        shared = {name: t.columns if name in self.by_period else t.checksum for name, t in tables.items()}
        if node.follows_row_order and not node.period:
            # A parent that was built again may hold the same rows in another order.
            shared |= {
                name: digest(t.checksum, t.version) for name, t in tables.items() if not t.keeps_history
            }
        self._shared = digest(shared, outside)
        parts = {name: [table.checksum, table.periods] for name, table in self.by_period.items()}
        self.version = digest(node.rule, self._shared, parts)

    def listed(self) -> set[str]:
        """The periods that a parent has."""
        upstream = {period for table in self.by_period.values() for period in table.periods}
        return {p for period in upstream for p in periods_reading(self._node, period, own_only=True)}

    def reached(self) -> set[str]:
        """The periods that read some rows."""
        upstream = {p for table in self.by_period.values() for p, part in table.slices.items() if part.rows}
        return {p for period in upstream for p in periods_reading(self._node, period)}

    def complete(self, period: str) -> bool:
        """Whether each period that this one reads is in some parent."""
        return any(
            all(p in table.slices for p in periods_read(self._node, period, table.grain))
            for table in self.by_period.values()
        )

    def of(self, period: str) -> str:
        read = [
            (name, p, table.slices[p].checksum)
            for name, table in self.by_period.items()
            for p in periods_read(self._node, period, table.grain)
            if p in table.slices and table.slices[p].rows
        ]
        return digest(self._shared, read)


class Planner:
    """Decides each model's work from `ledger`, and records it there. `base` is the ledger before the run."""

    def __init__(
        self, project: Project, base: Ledger, ledger: Ledger, scope: RunScope, outside: Callable[[Node], str]
    ) -> None:
        self.project = project
        self.base = base
        self.ledger = ledger
        self.scope = scope
        self.changes = Changes()
        self._outside = outside

    def table_of(self, node: Node) -> Table | None:
        """The node's table, unless it is missing or laid out in another way."""
        table = self.ledger.tables.get(node.name)
        layout = (node.relation, node.period, node.grain, node.materialized == "view")
        return (
            table if table and (table.relation, table.period, table.grain, table.is_view) == layout else None
        )

    def inputs(self, node: Node) -> Inputs:
        return Inputs(node, self.ledger, self._outside(node))

    def is_stale(self, node: Node) -> bool:
        table = self.table_of(node)
        return table is None or table.version != self.inputs(node).version

    def decide(self, node: Node) -> Work | None:
        table, inputs = self.table_of(node), self.inputs(node)
        is_forced = node.name in self.scope.forced and node.name not in self.changes.built
        if table and table.version == inputs.version and not is_forced:
            return None
        # A view shows its parents' new rows at once, so it has to be checked whether it is selected or not.
        if node.name not in self.scope.selected and not (table and table.is_view and self._moved(node)):
            return None
        if not node.period:
            return Work({WHOLE}, whole=True)
        slices = table.slices if table else {}
        listed = inputs.listed()
        known = listed | inputs.reached() | slices.keys()
        if not self._builds_by_period(node, table):
            return Work(known, whole=True)
        limit = (
            None
            if self.scope.periods is None or node.materialized == "view"
            else self.scope.periods[node.name]
        )
        forced = self.scope.forced[node.name] if is_forced else set()
        if not inputs.by_period:
            # Its periods come from its own SQL, so there may be new ones anywhere.
            return Work(known, whole=True) if limit is None or table is None else Work(limit, whole=False)
        stale = {
            period
            for period in known
            if (part := slices.get(period)) is None
            or (part.rule, part.inputs) != (node.rule, inputs.of(period))
            or part.listed != (period in listed or part.rows > 0)
        }
        if limit is not None:
            before = Inputs(node, self.base, self._outside(node))
            stale = {
                period
                for period in stale
                if period in limit
                # Outside the limit, a period follows inputs that this run has changed, unless it was
                # never built and some of what it reads has not landed yet.
                or (
                    before.of(period) != inputs.of(period)
                    and (period in slices or period not in listed or inputs.complete(period))
                )
            }
        stale |= known if forced is None else forced & known
        if table and not stale and (known or table.version == inputs.version):
            return None
        return Work(stale, whole=stale == known)

    def _builds_by_period(self, node: Node, table: Table | None) -> bool:
        """Periods that were built with no proof may depend on any others, so a whole build comes first."""
        return not (node.whole_because or (table and table.whole_because))

    def _moved(self, node: Node) -> bool:
        return any(
            self.changes.built.get(name, set()) != self.changes.equal.get(name, set())
            for name in node.parents
        )

    def record(self, node: Node, work: Work, columns: Columns, measured: dict[str, Measure]) -> Table:
        """Enter what was built. A period of `work` that is not in `measured` has no rows."""
        old, inputs = self.table_of(node), self.inputs(node)
        table = replace(old, slices=dict(old.slices)) if old else new_table(node)
        table.columns, table.parents, table.asset_key = columns, node.parents, node.asset_key
        table.keeps_history, table.export = node.keeps_history, node.export
        listed, reached = inputs.listed(), inputs.reached()
        published = self.base.tables.get(node.name)
        built, equal = (
            self.changes.built.setdefault(node.name, set()),
            self.changes.equal.setdefault(node.name, set()),
        )
        for period in work.periods | measured.keys() | (table.slices.keys() if work.whole else set()):
            table.slices.pop(period, None)
            before = published.slices.get(period) if old and published else None
            measure = measured.get(period) or empty_measure(columns)
            is_listed = measure.rows > 0 or period in listed or period == WHOLE
            after = Slice(measure.rows, measure.checksum, node.rule, inputs.of(period), listed=is_listed)
            is_equal = before is not None and before.checksum == after.checksum
            made_by = before if before and is_equal and before.rule == after.rule else self.ledger
            after.run_id, after.generation = made_by.run_id, made_by.generation
            if is_listed or period in reached:
                table.slices[period] = after
            if is_listed or (before and before.listed) or period in built:
                built.add(period)
                equal.add(period) if is_equal else equal.discard(period)
        up_to_date = work.whole or (
            bool(inputs.by_period)
            and (listed | reached) <= table.slices.keys()
            and all((part.rule, part.inputs) == (node.rule, inputs.of(p)) for p, part in table.slices.items())
        )
        table.version = inputs.version if up_to_date or node.is_source else ""
        self.ledger.tables[node.name] = table
        return table

    def record_again(self, node: Node) -> None:
        """Bring the versions of a table that was just built whole in line with what it is now known to read."""
        table, inputs = self.ledger.tables[node.name], self.inputs(node)
        table.version = inputs.version
        for period, part in table.slices.items():
            part.inputs = inputs.of(period)

    def forecast(self) -> dict[str, set[str]]:
        """What would be built if every rebuilt period came out changed. Nothing is recorded."""
        trial = Planner(
            self.project,
            self.base,
            replace(self.ledger, tables=dict(self.ledger.tables)),
            self.scope,
            self._outside,
        )
        trial.changes = Changes(
            {name: set(found) for name, found in self.changes.built.items()},
            {name: set(found) for name, found in self.changes.equal.items()},
        )
        planned = []
        for node in self.project.models:
            if (work := trial.decide(node)) is None:
                continue
            table = trial.table_of(node)
            with_rows = trial.inputs(node).listed() | {WHOLE} | set(table.periods if table else ())
            guessed = {
                period: Measure(1, f"{node.name} after this run") for period in work.periods & with_rows
            }
            columns = table.columns if table else []
            trial.record(node, work, columns, guessed)
            planned.append(node.name)
        return {name: trial.changes.built[name] for name in planned}
