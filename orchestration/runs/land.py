"""Lands a source's files in a candidate, holding back periods that the run is not to touch."""

from typing import TYPE_CHECKING

from orchestration.landing.sync import sync_table
from orchestration.project.model import Node
from orchestration.runs.arrivals import arriving_periods
from orchestration.runs.plan import Work
from orchestration.runs.sources import source_version
from orchestration.warehouse.slices import PeriodColumn

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


def land(candidate: "Candidate", node: Node) -> None:
    session, ledger = candidate.session, candidate.ledger
    previous = ledger.files.get(node.name, {})
    if candidate.planner.table_of(node) is None:
        previous = {}
        candidate.database.drop(node.schema, node.identifier)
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
    _set_aside(candidate, node, held)
    synced = sync_table(
        candidate.database.connection,
        session.landing_spec(node),
        session.landing_folder(node),
        files,
        previous,
        schema=node.schema,
        table=node.identifier,
        progress=session.host.progress,
    )
    _put_back(candidate, node, held)
    # A file that is landed only in part has no hash, so the next run reads it again.
    ledger.files[node.name] = synced.records | {
        name: (synced.records.get(name) or previous[name]) | {"hash": "", "periods": sorted(touched)}
        for name, touched in straddling.items()
    }
    whole = synced.touched is None or not node.period or not previous
    table = candidate.measure(node, Work(set(synced.touched or ()), whole))
    table.version = source_version(session, node)
    candidate.touched[node.name] = None if whole else synced.touched
    candidate.held[node.name] = held


def _within(candidate: "Candidate", node: Node, held: set[str]) -> str:
    column = PeriodColumn.find(candidate.database.columns(node.relation), node.period, node.grain)
    assert column is not None
    return column.within(held)


def _set_aside(candidate: "Candidate", node: Node, held: set[str]) -> None:
    if held and candidate.planner.table_of(node):
        query = f"select * from {node.relation} where {_within(candidate, node, held)}"
        candidate.database.execute(f"create temp table weir_held as {query}")


def _put_back(candidate: "Candidate", node: Node, held: set[str]) -> None:
    if not held:
        return
    database = candidate.database
    database.execute(f"delete from {node.relation} where {_within(candidate, node, held)}")
    if candidate.planner.table_of(node):
        database.execute(f"insert into {node.relation} by name from weir_held")
        database.execute("drop table weir_held")
