"""A generation's schemas of views, and the published schemas that move from one generation to the next."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from orchestration.core.ledger import Ledger
from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.names import Key, Layout, renamed
from orchestration.engines.trino.pins import Pin
from orchestration.errors import WeirError
from orchestration.sql import literal

EARLIER = "__before_weir"
"""Ends the name of a table that plain dbt built, and that weir's model of that name continues from."""
_MARK = re.compile(r"g\d+_[0-9a-f]{8}|(?<=as of )\d+", re.IGNORECASE)

Pins = Mapping[Key, Pin]


def with_shown_schemas(layout: Layout, pins: Pins, ledger: Ledger) -> dict[Key, Pin]:
    """A model is shown in its dbt schema. Landing's and weir's schemas get the target's in front, as dbt's do."""
    tables = {layout.key(t.schema, t.identifier, t.catalog): name for name, t in ledger.tables.items()}

    def shown_in(key: Key) -> str:
        is_weirs = key.schema.startswith("weir_") and not key.schema.startswith(layout.schema)
        return f"{layout.schema}_{key.schema}" if is_weirs or tables.get(key) in ledger.files else key.schema

    shown: dict[tuple[str, str], Key] = {}
    for key in (key for key, pin in pins.items() if not pin.is_source):
        if (other := shown.setdefault((shown_in(key), key.name), key)) != key:
            raise WeirError(
                f"{other.schema}.{other.name} and {key.schema}.{key.name} would both be published as "
                f"{shown_in(key)}.{key.name}.",
                fix="Give the model another `schema` or `alias`.",
            )
    return {
        key: pin if pin.is_source else replace(pin, shown_in=shown_in(key))
        for key, pin in pins.items()
        if key in tables or not pin.is_source
    }


class Views:
    def __init__(self, client: Client, layout: Layout) -> None:
        self._client, self._layout = client, layout

    def create_generation(self, generation: str, pins: Pins) -> None:
        for schema in dict.fromkeys(self._layout.home(generation, key) for key in pins):
            self._client.create_schema(schema)
        for key in self._parents_first(pins):
            view = self._client.relation(self._layout.home(generation, key), key.name)
            try:
                self._client.fetch(f"create or replace view {view} as {self._query(generation, key, pins)}")
            except QueryError:
                # A source that this run did not select may have lost that snapshot. It is stale, and is read afresh.
                if not pins[key].is_source:
                    raise

    def require_free(self, names: Iterable[tuple[str, str]], shown: Iterable[Pins]) -> None:
        """Refuse to publish over a table or a view that weir did not make."""
        wanted = set(names).difference(*map(_shown_names, shown))
        found = self._client.listing(sorted({schema for schema, _ in wanted}))
        if taken := sorted(wanted & found.keys()):
            schema, name = taken[0]
            relation = f"{self._layout.catalog}.{schema}.{name}"
            others = f", and {len(taken) - 1} more" if taken[1:] else ""
            raise WeirError(
                f"weir would publish at {relation}, and a {found[schema, name]} that it did not make is there{others}.",
                place=self._client.server.place,
                fix=f"Give the target a `schema` of its own, or move each aside: `alter {found[schema, name]} "
                f"{relation} rename to {relation}{EARLIER}`. A model that keeps history continues from that.",
            )

    def show(self, generation: str, pins: Pins, earlier: Sequence[Pins]) -> list[str]:
        """Point the published views at a generation, one by one, and drop those that only `earlier` ones had.

        It goes by what the catalog holds, so it also repairs a view that someone replaced. Returns those it set.
        """
        schema = self._layout.home(generation, self._layout.key(self._layout.schema, ""))
        pointer = self._layout.control, "published"
        shown = {(pin.shown_in, key.name): key for key, pin in pins.items() if pin.shown_in}
        found = self._definitions({schema for schema, _ in (*shown, pointer)})
        # A view that names this generation is current. Rewriting its query would make an idle run parse SQL.
        current = {name for name, text in found.items() if set(_MARK.findall(text or "")) == {generation}}
        wanted = {
            name: found[name] if name in current and pins[key].view else self._query(generation, key, pins)
            for name, key in shown.items()
        }
        wanted[pointer] = f"select {literal(schema)} as schema_name"
        self.require_free(wanted.keys() - found.keys(), [])
        moved = [
            name for name, query in wanted.items() if not _is_same(found.get(name), query, bool(earlier))
        ]
        for missing in {schema for schema, _ in moved} - {schema for schema, _ in found}:
            self._client.create_schema(missing)
        for name in moved:
            self._client.fetch(f"create or replace view {self._client.relation(*name)} as {wanted[name]}")
        for name in set().union(*map(_shown_names, earlier)) - wanted.keys():
            with contextlib.suppress(QueryError):  # someone has made it a table, which is theirs
                self._client.fetch(f"drop view if exists {self._client.relation(*name)}")
        return [".".join(name) for name in moved]

    def _definitions(self, schemas: set[str]) -> dict[tuple[str, str], str]:
        views = self._client.relation("information_schema", "views")
        rows = self._client.fetch(
            f"select table_schema, table_name, view_definition from {views} "
            f"where table_schema in ({', '.join(map(literal, sorted(schemas)))})"
        )
        return {(schema, name): definition for schema, name, definition in rows}

    def _query(self, generation: str, key: Key, pins: Pins) -> str:
        catalog, pin = self._layout.catalog, pins[key]
        if pin.view is None:
            return pin.query(catalog, key)

        def within(read: Key) -> Key | None:
            return Key(catalog, self._layout.home(generation, read), read.name) if read in pins else None

        return renamed(pin.view, catalog, within)

    def _parents_first(self, pins: Pins) -> Iterable[Key]:
        reads: dict[Key, list[Key]] = {key: [] for key in pins}
        for key, pin in pins.items():
            renamed(pin.view or "", self._layout.catalog, reads[key].append)
        parents = {key: [read for read in found if read in pins] for key, found in reads.items()}
        return TopologicalSorter(parents).static_order()


def _shown_names(pins: Pins) -> set[tuple[str, str]]:
    return {(pin.shown_in, key.name) for key, pin in pins.items() if pin.shown_in}


def _is_same(definition: str | None, query: str, is_switching: bool) -> bool:
    """Trino rewrites a view's text, so it is known by the generation or the snapshot that it names."""
    marks = set(_MARK.findall(query))
    return (
        definition is not None and set(_MARK.findall(definition)) == marks and bool(marks or not is_switching)
    )
