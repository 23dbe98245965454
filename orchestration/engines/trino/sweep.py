"""Removes from the catalog what no kept generation needs: schemas, tables, records and snapshots."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping

from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.holds import Hold, Markers, holder_of
from orchestration.engines.trino.names import Layout
from orchestration.engines.trino.records import GenerationRecords, generation_of
from orchestration.engines.trino.state import State

EXPIRY_MARGIN_SECONDS = 3600
"""Trino expires snapshots by age when the statement runs, so the statement is given this long to do so."""
_ABANDONED_HOURS = 24


def throwaway_name(token: str, hold: str | None = None) -> str:
    """It names a preview's hold, or else the hour, by which one that was killed elsewhere is known to be over."""
    return f"p{hold}_{token}" if hold else f"x{int(time.time() // 3600)}_{token}"


def sweep(
    client: Client,
    layout: Layout,
    records: GenerationRecords,
    confirmed: Callable[[], State],
    dead: Collection[str],
) -> None:
    """`confirmed` proves that this is still the one writer. `dead` are tokens of candidates known to be over."""
    listed = client.fetch(f"select schema_name from {client.relation('information_schema', 'schemata')}")
    owners = {schema: owner for (schema,) in listed if (owner := layout.owner(schema))}
    with_tables = (schema for schema, owner in owners.items() if owner.startswith(("t_", "p")))
    tables = client.listing([layout.control, *with_tables])
    # What was listed before that proof cannot be a later writer's.
    state = confirmed()
    # A preview takes its hold before it makes anything, so whatever was listed of one has its hold here.
    holds = Markers(client, layout.control).standing_holds(dead)
    live = live_records(state, holds)
    generations = set(map(generation_of, live))
    pinned = {(pin.home, key.name) for name in live for key, pin in records.read(name).pins.items()}
    homes = {home for home, _ in pinned}
    held = {schema for schema, owner in owners.items() if holder_of(owner) in holds}
    for schema, owner in owners.items():
        if owner not in generations and schema not in homes | held and _is_over(owner, dead):
            client.drop_schema(schema)
    for (schema, name), kind in tables.items():
        if schema in homes - held and (schema, name) not in pinned:
            client.fetch(f"drop {kind} if exists {client.relation(schema, name)}")
        is_record = schema == layout.control and re.match(r"[gv]\d+_", name)
        if is_record and name not in live | generations and holder_of(name) not in holds:
            records.forget(name)


def live_records(state: State, holds: Mapping[str, Hold] | None = None) -> set[str]:
    bases = (hold.record for hold in (holds or {}).values())
    return {*state.kept.values(), *state.shown, *filter(None, [state.blocked, *bases])}


def _is_over(owner: str, dead: Collection[str]) -> bool:
    kind, token = owner.split("_")
    return kind[0] != "x" or token in dead or time.time() / 3600 - int(kind[1:]) > _ABANDONED_HOURS + 1


def expire_snapshots(
    client: Client, records: GenerationRecords, pruned: Iterable[str], live: Iterable[str]
) -> None:
    """Of each table that a pruned generation held at an earlier snapshot, expire those before any pinned one."""
    needed: dict[tuple[str, str], set[int | None]] = {}
    for name in live:
        for key, pin in records.read(name).pins.items():
            if pin.home:
                needed.setdefault((pin.home, key.name), set()).add(pin.snapshot)
    freed = {
        (pin.home, key.name)
        for name in pruned
        for key, pin in records.read(name).pins.items()
        if pin.snapshot not in needed.get((pin.home, key.name), {pin.snapshot})
    }
    hurried = Client(client.server, session={"query_max_run_time": f"{EXPIRY_MARGIN_SECONDS}s"})
    for home, name in freed:
        history = client.relation(home, name + "$history")
        [(age, current)] = client.fetch(
            "select date_diff('second', min(committed_at), current_timestamp), count_if(is_current_ancestor) "
            f"from {client.relation(home, name + '$snapshots')} "
            f"left join (select distinct snapshot_id, is_current_ancestor from {history}) "
            f"using (snapshot_id) where snapshot_id in ({', '.join(map(str, needed[home, name]))})"
        )
        if current < len(needed[home, name]):
            # Iceberg deletes the files of an expired snapshot that was rolled back, though a later one may use them.
            continue
        _expire(hurried, client.relation(home, name), f"{age + EXPIRY_MARGIN_SECONDS + 5}s")


def _expire(client: Client, table: str, retention: str) -> None:
    """The catalog's own minimum, seven days unless it was changed, is kept to."""
    statement = f"alter table {table} execute expire_snapshots"
    try:
        client.fetch(f"{statement}(retention_threshold => '{retention}')")
    except QueryError as error:
        if not (
            least := re.search(r"minimum retention configured in the system \(([\d.]+)(\w+)\)", str(error))
        ):
            raise
        # The message rounds it.
        client.fetch(f"{statement}(retention_threshold => '{float(least[1]) + 0.01:.2f}{least[2]}')")
