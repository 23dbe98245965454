"""Brings a candidate's sources up to date: landing files, the profile's own tables, and what is outside."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from orchestration.core.ledger import Ledger, Measure
from orchestration.core.periods import WHOLE
from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.errors import WeirError
from orchestration.runs.session import Session

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def source_version(session: Session, node: Node) -> str:
    layout = [node.relation, node.period, node.grain]
    if node.origin == "landing":
        # Which period a moment falls in, for one, depends on the profile's settings.
        return digest(layout, session.landing_spec(node).version, session.project.profile.settings_version)
    if node.refresh == "always":
        return session.token
    found: list[str | None] = [session.files.version(pattern) for pattern in node.files]
    if node.origin == "stored":
        is_used = session.project.is_used(node)
        found.append(
            session.warehouse.source_version(node.catalog, node.schema, node.identifier) if is_used else ""
        )
        found += [session.profile_database_version, session.project.profile.settings_version]
    if not node.refresh and (None in found or node.definition.unknown):
        return session.token
    return digest(layout, found, session.today if node.refresh == "daily" else None)


def copy_version(session: Session) -> str:
    """Of the profile's file, and of all that decides what is copied from it besides the sources."""
    project = session.project
    tables = sorted((node.table_key, node.kind == "seed") for node in project.nodes.values())
    file = session.profile_database_version
    return file and digest(
        file, tables, project.looks_around or project.mentioned, project.profile.settings_version
    )


def is_copy_stale(session: Session, ledger: Ledger) -> bool:
    return ledger.copied_version != copy_version(session)


def stale_sources(session: Session, ledger: Ledger, selected: Iterable[str]) -> list[Node]:
    """The selected sources that may have changed since `ledger`, judged without reading any rows."""
    chosen = set(selected)
    return [
        node for node in session.project.sources if node.name in chosen and _is_stale(session, ledger, node)
    ]


def _is_stale(session: Session, ledger: Ledger, node: Node) -> bool:
    table = ledger.tables.get(node.name)
    if table is None or table.version != source_version(session, node):
        return True
    return node.origin == "landing" and bool(changed_files(session, ledger, node))


def changed_files(session: Session, ledger: Ledger, node: Node) -> dict[str, str | None]:
    """The hash of each file that is new or changed since `ledger`, and None for each that has gone."""
    files, records = session.landing_files(node), ledger.files.get(node.name, {})
    changed: dict[str, str | None] = {name: None for name in records if name not in files}
    return changed | {
        name: hash_ for name, hash_ in files.items() if records.get(name, {}).get("hash") != hash_
    }


def track_outside(session: Session, candidate: "Candidate", node: Node, *, is_unknown: bool = False) -> None:
    """Record a source that is not a table of the warehouse, by its version alone."""
    version = session.token if is_unknown else source_version(session, node)
    table = candidate.planner.record(node, Work({WHOLE}, whole=True), [], {WHOLE: Measure(1, version)})
    table.stored, table.period, table.version = False, None, version


def take_stored(session: Session, candidate: "Candidate", sources: list[Node]) -> None:
    """Take sources from the target's own database, and the history of models that weir has not built before."""
    ledger = candidate.ledger
    held = {table.relation for table in (*ledger.tables.values(), *ledger.retained.values())}
    continued = [
        node
        for node in candidate.project.models
        if node.keeps_history and node.name in candidate.scope.selected and node.relation not in held
    ]
    copied = candidate.builder.take_stored([*sources, *continued])
    for node in sources:
        table = ledger.tables.get(node.name)
        is_only_copy = bool(table and table.stored and table.keeps_history)
        if node.name not in copied and node.table_key in ledger.copied:
            del ledger.copied[node.table_key]
            is_only_copy = False
        if node.name in copied or is_only_copy:
            table = candidate.measure(node, Work(set(), whole=True))
            table.version = source_version(session, node) if copied.get(node.name, True) else ""
            table.keeps_history |= is_only_copy
            continue
        if table and table.stored:
            candidate.database.drop(node.schema, node.identifier, node.catalog)
        # Whatever makes it, such as a hook, does so out of weir's sight.
        track_outside(
            session, candidate, node, is_unknown=node.optional and bool(session.project.children[node.name])
        )
    candidate.notices += [
        f"{node.name} continues from the history in {candidate.builder.history_place(node)}."
        for node in continued
        if node.name in copied
    ]


def missing_source(node: Node, where: str) -> WeirError:
    return WeirError(
        f"The source {node.name} ({node.schema}.{node.identifier}) has no rows to read: {where}.",
        place=node.path,
        fix=f"Load it there; or name the source `landing` and put its files in landing/{node.identifier}/.",
    )
