"""Lands a source's files in a candidate, holding back periods that the run is not to touch."""

import contextlib
from collections.abc import Iterator
from functools import partial

from orchestration.core.file_hashes import stamp
from orchestration.core.planner import Work
from orchestration.core.project import Node
from orchestration.engines.period_column import PeriodColumn
from orchestration.errors import WeirError
from orchestration.landing.records import Records
from orchestration.landing.staged import sync_staged
from orchestration.landing.sync import Synced, sync_table
from orchestration.runs.candidate import Candidate
from orchestration.runs.pending_periods import arriving_periods
from orchestration.runs.session import Session
from orchestration.runs.sources import source_version
from orchestration.sql import ident


def land_table(session: Session, candidate: Candidate, node: Node) -> None:
    try:
        _land(session, candidate, node)
    except WeirError as error:
        error.tables = [node.name]
        raise


def _land(session: Session, candidate: Candidate, node: Node) -> None:
    ledger = candidate.ledger
    previous = ledger.files.get(node.name, {})
    if candidate.planner.table_of(node) is None:
        previous = {}
        candidate.database.drop(node.schema, node.identifier)
    elif ledger.tables[node.name].version != source_version(session, node):
        # The same files may now land as other rows, or in other periods.
        previous = {name: record | {"spec": ""} for name, record in previous.items()}
    elif candidate.scope.forced.get(node.name, set()) is None:
        previous = {name: record | {"hash": ""} for name, record in previous.items()}
    files = dict(session.landing_files(node))
    limit = candidate.scope.periods.get(node.name) if candidate.scope.periods else None
    straddling: dict[str, set[str]] = {}
    if limit is not None:
        for name, touched in arriving_periods(session, ledger, node).items():
            if touched and not touched & limit:
                # As far as landing can tell, the file is as it was.
                files.pop(name, None)
                files |= {name: previous[name]["hash"]} if name in previous else {}
            elif touched - limit:
                straddling[name] = touched
    held = set().union(*straddling.values()) - (limit or set())
    aside = _set_aside(candidate, node, held)
    with _changing_files(session, node) as moved:
        synced = sync_files(session, candidate, node, files, previous)
    _put_back(candidate, node, held, aside)
    # A file that is landed only in part has no hash, so the next run reads it again.
    ledger.files[node.name] = synced.records | {
        name: (synced.records.get(name) or previous[name]) | {"hash": "", "periods": sorted(touched)}
        for name, touched in straddling.items()
    }
    for name in sorted(moved & ledger.files[node.name].keys()):
        if ledger.files[node.name][name] != previous.get(name):
            ledger.files[node.name][name] = ledger.files[node.name][name] | {"hash": ""}
            candidate.notices.append(
                f"{name} of {node.name} changed during this run, so the next reads it again."
            )
    whole = synced.touched is None or not node.period or not previous
    table = candidate.measure(node, Work(set(synced.touched or ()), whole))
    table.version = source_version(session, node)
    candidate.touched[node.name] = None if whole else synced.touched
    candidate.held[node.name] = held


def sync_files(
    session: Session, candidate: Candidate, node: Node, files: dict[str, str], previous: Records
) -> Synced:
    """Bring a landing table in line with these files, given the records of those that it holds."""
    database, spec, folder = candidate.database, session.landing_spec(node), session.landing_folder(node)
    with database.in_duckdb([], database.folder) as (local, _):
        sync = partial(
            sync_table,
            local.connection,
            spec,
            folder,
            files,
            previous,
            schema=node.schema,
            table=node.identifier,
            progress=candidate.progress,
        )
        if loader := candidate.builder.bulk_loader:
            return sync_staged(database, loader, local.connection, node, spec, previous, sync)
        return sync()


@contextlib.contextmanager
def _changing_files(session: Session, node: Node) -> Iterator[set[str]]:
    """Afterwards, the set holds the files that may not have been the ones whose hashes the session has."""
    folder, hashes = session.landing_folder(node), session.landing_files(node)
    stamps = {name: stamp(folder / name) for name in hashes}
    now = session.scan_landing(node)
    moved = {name for name, hash_ in hashes.items() if now.get(name) != hash_}
    yield moved
    moved.update(name for name in hashes if stamp(folder / name) != stamps[name])


def _within(candidate: Candidate, node: Node, held: set[str]) -> str:
    column = PeriodColumn.find(candidate.database.columns(node.relation), node.period, node.grain)
    assert column is not None
    return column.within(held)


def _set_aside(candidate: Candidate, node: Node, held: set[str]) -> str | None:
    if not held or not candidate.planner.table_of(node):
        return None
    query = f"select * from {node.relation} where {_within(candidate, node, held)}"
    return candidate.database.scratch("weir_held", query)


def _put_back(candidate: Candidate, node: Node, held: set[str], aside: str | None) -> None:
    if not held:
        return
    database = candidate.database
    database.prepare_write(node.schema, node.identifier, keep_rows=True)
    database.execute(f"delete from {node.relation} where {_within(candidate, node, held)}")
    if aside:
        names = [name for name, _ in database.columns(aside)]
        types = {name.lower(): database.type(type_) for name, type_ in database.columns(node.relation)}
        values = ", ".join(f"cast({ident(n)} as {types.get(n.lower(), 'varchar')})" for n in names)
        database.execute(
            f"insert into {node.relation} ({', '.join(map(ident, names))}) select {values} from {aside}"
        )
