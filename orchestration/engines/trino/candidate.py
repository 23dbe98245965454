"""A candidate on Trino. It reads its source's tables where they are, and gets its own as it writes.

A table that is built whole is a new Iceberg table. One that is changed in part is copied first, unless the
candidate is the one writer's: that adds snapshots to the table itself, which no pinned view can see.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from orchestration.core.ledger import Table
from orchestration.core.periods import WIDTH
from orchestration.engines.period_column import PeriodColumn
from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.copies import copy_table
from orchestration.engines.trino.database import TrinoDatabase
from orchestration.engines.trino.names import Key
from orchestration.engines.trino.pins import Pin, current_snapshot, has_columns_of
from orchestration.errors import BuildError
from orchestration.sql import ident, literal

_SCRATCH = "weir_scratch"
_REWRITTEN = "_again"


class TrinoCandidate(TrinoDatabase):
    def __init__(
        self,
        client: Client,
        source: TrinoDatabase,
        folder: Path,
        owner: str,
        pins: dict[Key, Pin],
        epoch: Callable[[], int] | None,
    ) -> None:
        """`pins` are the source's. `epoch` is given to the one writer's candidate, and fails if it is no longer."""
        super().__init__(client, source.layout, dict(source.places), set(source.views))
        self.folder, self.owner = folder, owner
        self.is_kept = False
        self._epoch = epoch
        self._pins = dict(pins)
        """Of the tables that it has not written."""
        self._written: dict[Key, bool] = {}
        """The tables that it may have written, and whether their columns are fixed."""
        self._absent: set[Key] = set()
        self._stand_ins: dict[Key, str] = {}
        self._schemas: dict[str, Key] = {}
        self._lock = threading.RLock()

    def place_of(self, key: Key) -> str | None:
        # A name that has no table here must not find the published one.
        return self.layout.home(self.owner, key) if key in self._absent else self.places.get(key)

    def locate(self, key: Key) -> str:
        """The schema in which a table is, or would be if it were built."""
        if key not in self.places:
            self._absent.add(key)
            self._logical[Key(self.catalog, self.layout.home(self.owner, key), key.name)] = key
        return self.place_of(key) or ""

    def own_schema(self, key: Key) -> str:
        schema = self.layout.home(self.owner, key)
        with self._lock:
            if schema not in self._schemas:
                self._schemas[schema] = key
                self.client.create_schema(schema)
        return schema

    def prepare_write(self, schema: str, name: str, *, keep_rows: bool) -> None:
        self.open_table(self.layout.key(schema, name), keep_rows=keep_rows, in_place=True)

    def open_table(self, key: Key, *, keep_rows: bool, in_place: bool = False, fixed: bool = True) -> None:
        """`in_place` promises that only rows will be written; or, without `fixed`, rows and columns."""
        own, place = self.layout.home(self.owner, key), self.places.get(key)
        if key in self._written and (place == own or (keep_rows and in_place)):
            self._written[key] &= fixed
            return
        pin = self._pins.pop(key, None)
        if keep_rows and in_place and pin and self._resume(key, pin, fixed):
            self._move(key, pin.home)
            self._written[key] = pin.fixed
            return
        self.own_schema(key)
        if keep_rows and place and key not in self.views:
            rows = f"select * from {self.client.relation(place, key.name)}"
            copy_table(self.client, (pin.home if pin else place, key.name), (own, key.name), rows)
        self._move(key, own)
        self._written[key] = fixed
        self.views.discard(key)

    def _resume(self, key: Key, pin: Pin, fixed: bool) -> bool:
        """Make the pinned snapshot the table's current one, if that is safe. A blocked run may have moved it."""
        if self._epoch is None or not pin.home or pin.epoch != self._epoch() or (pin.fixed and not fixed):
            return False
        table = self.client.relation(pin.home, key.name)
        if not pin.fixed:
            if self.client.columns(table) != self.columns(ident(*key)):
                return False
            # A dbt snapshot that failed leaves this behind, and cannot run again while it is there.
            with contextlib.suppress(QueryError):
                self.client.fetch(
                    f"drop table if exists {self.client.relation(pin.home, key.name + '__dbt_tmp')}"
                )
        if current_snapshot(self.client, self.catalog, pin.home, key.name) == pin.snapshot:
            return True
        if pin.fixed:
            arguments = f"{literal(pin.home)}, {literal(key.name)}, {pin.snapshot}"
            self.client.fetch(f"call {ident(self.catalog)}.system.rollback_to_snapshot({arguments})")
        return pin.fixed

    def _move(self, key: Key, schema: str) -> None:
        self.places[key] = schema
        self._absent.discard(key)
        self._logical[Key(self.catalog, schema, key.name)] = key

    def create(self, schema: str, name: str, query: str, properties: str = "", *, catalog: str = "") -> None:
        key, rows = self.layout.key(schema, name, catalog), self.physical(query)
        if key in self.views:
            self.drop(schema, name, catalog)
        self.open_table(key, keep_rows=False)
        table = self.client.relation(self.places[key], key.name)
        self.client.fetch(f"create or replace table {table} {properties} as {rows}")

    def drop(self, schema: str, name: str, catalog: str = "") -> None:
        key = self.layout.key(schema, name, catalog)
        if self.places.get(key) == (own := self.layout.home(self.owner, key)):
            kind = "table" if key in self._written and key not in self.views else "view"
            self.client.fetch(f"drop {kind} if exists {self.client.relation(own, key.name)}")
        for held in (self.places, self._pins, self._written):
            held.pop(key, None)
        self.views.discard(key)
        self._absent.add(key)

    def move(self, old: Table, new: Table) -> None:
        """A table that it has not written stays where it is, and is only known by another schema's name."""
        was, now = (self.layout.key(each.schema, each.identifier, each.catalog) for each in (old, new))
        if was.name != now.name or was not in self._pins or not self._pins[was].home:
            super().move(old, new)
            return
        self._pins[now], place = self._pins[was], self.places[was]
        self.drop(old.schema, old.identifier, old.catalog)
        self._move(now, place)

    def scratch(self, name: str, query: str) -> str:
        self.create(_SCRATCH, name, query)
        return ident(_SCRATCH, name)

    def take_copy(self, key: Key, original: str) -> None:
        """Start a table as a copy of one that is in its published schema under another name."""
        self.open_table(key, keep_rows=False)
        rows = f"select * from {self.client.relation(key.schema, original)}"
        copy_table(self.client, (key.schema, original), (self.places[key], key.name), rows)

    def take_source(self, key: Key, snapshot: int | None) -> None:
        """Read someone else's table as it is at a snapshot."""
        pin, own = Pin(snapshot=snapshot, is_source=True), self.own_schema(key)
        view = self.client.relation(own, key.name)
        self.client.fetch(f"create or replace view {view} as {pin.query(self.catalog, key)}")
        self._pins[key] = pin
        self._move(key, own)

    def read_through_view(self, key: Key) -> None:
        """Read a table through a view in the candidate's own schema, until `note_tables`."""
        place, own = self.places.get(key), self.own_schema(key)
        if place and place != own and key not in self._written:
            view, table = (self.client.relation(schema, key.name) for schema in (own, place))
            self.client.fetch(f"create view {view} as select * from {table}")
            self._stand_ins[key] = place
            self._move(key, own)

    def note_tables(self) -> None:
        """Learn what dbt has made in the candidate's schemas, and what it has not."""
        while self._stand_ins:
            key, place = self._stand_ins.popitem()
            self.client.fetch(f"drop view {self.client.relation(self.places[key], key.name)}")
            self._move(key, place)
        found = self.client.listing(list(self._schemas))
        for key in [key for key in self._written if self.places[key] in self._schemas]:
            if (self.places[key], key.name) not in found:
                del self._written[key], self.places[key]
                self._absent.add(key)
        for (schema, name), kind in found.items():
            key = self._schemas[schema]._replace(name=name)
            if not (key in self._pins and self._pins[key].is_source):
                self._pins.pop(key, None)
                self._written.setdefault(key, False)
                self._move(key, schema)
                (self.views.add if kind == "view" else self.views.discard)(key)

    def partitioning(self, column: PeriodColumn, sample: str | None) -> str | None:
        """The table property that gives each period a partition. `sample` is a query of such values."""
        name, size = ident(column.name.lower()), WIDTH[column.grain]
        if column.is_time:
            return f"array[{literal(f'{column.grain}({name})')}]"
        if column.type != "VARCHAR":
            return None
        # Trino drops a partition without reading it only if the partition is the value itself.
        longest = f"select max(length(value)) from ({sample} limit 1000) as sample (value)"
        is_exact = sample is not None and self.fetch(longest) == [(size,)]
        return f"array[{literal(name if is_exact else f'truncate({name}, {size})')}]"

    @property
    def sources(self) -> dict[Key, Pin]:
        return {key: pin for key, pin in self._pins.items() if pin.is_source}

    def pins(self) -> dict[Key, Pin]:
        """What a generation of its tables as they are now would hold."""
        self.note_tables()
        for key in [key for key in self._written if key.schema == _SCRATCH]:
            self.drop(key.schema, key.name)
        return self._pins | dict(self._view_pins()) | dict(self._table_pins())

    def _view_pins(self) -> Iterator[tuple[Key, Pin]]:
        for key in (key for key in self._written if key in self.views):
            [(sql,)] = self.client.fetch(
                f"select view_definition from {self.client.relation('information_schema', 'views')} "
                f"where table_schema = {literal(self.places[key])} and table_name = {literal(key.name)}"
            )
            yield key, Pin(view=self.logical(sql))

    def _table_pins(self) -> Iterator[tuple[Key, Pin]]:
        epoch = self._epoch() if self._epoch else 0
        for key in (key for key in self._written if key not in self.views):
            pin = self._pin(key, Pin(self.places[key], epoch=epoch, fixed=self._written[key]))
            table = self.client.relation(pin.home, key.name)
            if not pin.fixed and not has_columns_of(self.client, table, pin.query(self.catalog, key)):
                fresh = self.own_schema(key._replace(schema=key.schema + _REWRITTEN))
                copy_table(self.client, (pin.home, key.name), (fresh, key.name), f"select * from {table}")
                pin = replace(pin, home=fresh)
                pin = self._pin(key, pin)
            yield key, pin

    def _pin(self, key: Key, pin: Pin) -> Pin:
        if (snapshot := current_snapshot(self.client, self.catalog, pin.home, key.name)) is None:
            raise BuildError(
                f"{key.schema}.{key.name} has no Iceberg snapshot, so no generation can pin it.",
                place=self.client.server.place,
                fix="Give the target's `database` an Iceberg catalog. Nothing was published.",
            )
        return replace(pin, snapshot=snapshot)

    def discard(self) -> None:
        for schema in self._schemas:
            self.client.drop_schema(schema)
