"""Brings a candidate's sources up to date: landing files, the profile's own tables, and what is outside."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from orchestration.errors import WeirError
from orchestration.periods import WHOLE
from orchestration.project.model import Node
from orchestration.runs.plan import Work
from orchestration.runs.session import Session
from orchestration.sql import ident, literal
from orchestration.storage import digest
from orchestration.warehouse.ledger import Ledger, Measure

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def source_version(session: Session, node: Node) -> str:
    layout = [node.relation, node.period, node.grain]
    return digest(
        layout,
        session.landing_spec(node).version if node.origin == "landing" else session.outside_version(node),
    )


def stale_sources(session: Session, ledger: Ledger, selected: Iterable[str]) -> list[Node]:
    """The selected sources that may have changed since `ledger`, judged without opening any database."""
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


def track_outside(candidate: "Candidate", node: Node) -> None:
    """Record a source that is not a table of the warehouse, by its version alone."""
    version = source_version(candidate.session, node)
    table = candidate.planner.record(node, Work({WHOLE}, whole=True), [], {WHOLE: Measure(1, version)})
    table.stored, table.version = False, version


def copy_stored(candidate: "Candidate", sources: list[Node]) -> None:
    """Copy sources from the profile's own file, and the history of models that weir has not built before."""
    session, ledger = candidate.session, candidate.ledger
    heirs = [
        node
        for node in session.project.models
        if node.keeps_history
        and node.name in candidate.scope.selected
        and node.name not in ledger.tables.keys() | ledger.retained.keys()
    ]
    path = session.profile_database
    copied = _copy(candidate, [*sources, *heirs]) if path and (sources or heirs) else set()
    for node in sources:
        if node.name in copied:
            candidate.measure(node, Work(set(), whole=True)).version = source_version(session, node)
            ledger.tables[node.name].stored = True
        elif node.optional or not session.project.children[node.name]:
            if node.name in ledger.tables and ledger.tables[node.name].stored:
                candidate.database.drop(node.schema, node.identifier)
            track_outside(candidate, node)
        else:
            named = session.project.profile.database_file
            where = (
                f"{named} has no such table"
                if path
                else f"the profile has no database file{f' at {named}' if named else ''}"
            )
            raise WeirError(
                f"The source {node.name} ({node.schema}.{node.identifier}) has no rows to read: {where}.",
                place=node.path,
                fix=f"Load it there; or name the source `landing` and put its files in landing/{node.identifier}/.",
            )
    candidate.notices += [
        f"{node.name} continues from the history in {session.project.profile.database_file}."
        for node in heirs
        if node.name in copied
    ]


def _copy(candidate: "Candidate", nodes: list[Node]) -> set[str]:
    """The file is attached under its own name, which its views embed, so the candidate takes another."""
    import duckdb

    path, catalog = candidate.session.profile_database, candidate.session.project.profile.catalog
    copied = set()
    candidate.close()
    with duckdb.connect(":memory:weir_copy_" + candidate.path.parent.name) as connection:
        connection.execute(f"set file_search_path = {literal(candidate.session.workspace.project_dir)}")
        try:
            connection.execute(f"attach {literal(path)} as {ident(catalog)} (read_only)")
        except duckdb.Error as error:
            raise WeirError(
                f"The profile's database cannot be read: {error}",
                place=path,
                fix="Close any program that has it open for writing, and run again.",
            ) from None
        connection.execute(f"attach {literal(candidate.path)} as weir_candidate")
        connection.execute(f"use {ident(catalog)}")
        listing = "select table_schema, table_name from information_schema.tables where table_catalog = current_database()"
        present = {(schema.lower(), name.lower()) for schema, name in connection.execute(listing).fetchall()}
        for node in nodes:
            if (node.schema.lower(), node.identifier.lower()) in present:
                candidate.session.host.progress(f"Copying {node.name}")
                connection.execute(f"create schema if not exists weir_candidate.{ident(node.schema)}")
                connection.execute(
                    f"create or replace table weir_candidate.{node.relation} as from {ident(catalog)}.{node.relation}"
                )
                copied.add(node.name)
    return copied
