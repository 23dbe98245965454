"""The changed files and rules behind a block or a failure, by which weir can tell that its cause has gone."""

from dataclasses import dataclass

from orchestration.core import graph
from orchestration.core.ledger import Ledger
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files


@dataclass(frozen=True)
class Change:
    table: str
    file: str | None
    """A landing file of the table, or None for a model's rule."""
    before: str | None
    after: str | None
    """Its hash as it was published, and as the run had it. None if there was none."""

    def now(self, session: Session) -> str | None:
        node = session.project.nodes.get(self.table)
        if node is None or (self.file and node.origin != "landing"):
            return None
        return session.landing_files(node).get(self.file) if self.file else node.rule

    def in_ledger(self, ledger: Ledger) -> str | None:
        return _recorded(ledger, self.table, self.file)


def changes_behind(session: Session, ledger: Ledger, tables: set[str]) -> list[Change]:
    """List what differs from the published generation in these tables and in all that they read."""
    found = []
    for name in sorted(graph.reach(session.project.parents, tables)):
        node = session.project.nodes[name]
        if node.origin == "landing":
            files = changed_files(session, ledger, node).items()
            found += [Change(name, file, _recorded(ledger, name, file), hash_) for file, hash_ in files]
        elif not node.is_source and (rule := _recorded(ledger, name, None)) != node.rule:
            found.append(Change(name, None, rule, node.rule))
    return found


def _recorded(ledger: Ledger, table: str, file: str | None) -> str | None:
    if file:
        return ledger.files.get(table, {}).get(file, {}).get("hash")
    slices = ledger.tables[table].slices.values() if table in ledger.tables else ()
    return " ".join(sorted({part.rule for part in slices})) or None
