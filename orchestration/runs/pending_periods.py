"""The periods of files that have not been landed yet."""

import contextlib
import tempfile

from orchestration.core.ledger import Ledger
from orchestration.core.project import Node
from orchestration.core.storage import digest, read_cache, write_cache
from orchestration.errors import WeirError
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files
from orchestration.sql import literal


def arriving_periods(session: Session, ledger: Ledger, node: Node) -> dict[str, set[str]]:
    """Give, for each file that has changed since `ledger`, the periods that it had and those that it has."""
    previous, spec = ledger.files.get(node.name, {}), session.landing_spec(node)
    path = session.workspace.cache_dir / "landing" / f"{digest(node.name)}-periods.json"
    known = read_cache(path, spec.version) or {}
    found, read = {}, {}
    for name, hash_ in changed_files(session, ledger, node).items():
        found[name] = set(previous.get(name, {}).get("periods", ()))
        if hash_ is not None:
            # An unreadable file need not stop other periods. Landing reports it when its own is due.
            with contextlib.suppress(WeirError):
                key = digest(name, hash_)  # the period may be in a folder's name
                read[key] = known[key] if key in known else _periods_in(session, node, name, hash_)
                found[name].update(read[key])
    if read.keys() - known.keys():
        write_cache(path, spec.version, read)
    return found


def known_periods(session: Session) -> set[str]:
    """List every period that has data, published or arriving."""
    known = {period for table in session.ledger.tables.values() for period in table.periods}
    for node in session.landing_tables:
        if node.period:
            known = known.union(*arriving_periods(session, session.ledger, node).values())
    return known


def _periods_in(session: Session, node: Node, name: str, hash_: str) -> list[str]:
    import duckdb

    from orchestration.landing.sync import sync_table

    spec, folder = session.landing_spec(node), session.landing_folder(node)
    with tempfile.TemporaryDirectory() as spill, duckdb.connect(config={"temp_directory": spill}) as scratch:
        scratch.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        if spec.zone and session.warehouse.engine.capabilities.follows_profile_zone:
            with contextlib.suppress(duckdb.Error):
                scratch.execute(f"set TimeZone = {literal(spec.zone)}")
        synced = sync_table(
            scratch, spec, folder, {name: hash_}, {}, schema="main", table="t", progress=lambda _: None
        )
    return list(synced.records[name]["periods"])
