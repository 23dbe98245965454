"""Holds: how a preview, which has no lease, keeps the writer's sweep away from what it needs.

A hold is a view `hold_N` of the control schema. While it lasts, the sweep spares the generation that it names, and
each schema and record whose owner starts with `pN_` or `vN_`.
"""

import json
import re
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass

from orchestration.core.stored import StoredFormat
from orchestration.engines.trino.client import Client
from orchestration.sql import literal

FORMAT = 1
HOLD, PREVIEW = "hold_", "preview_"
_OWNER = re.compile(r"[pv](\d+)_[0-9a-f]{8}")


@dataclass
class Hold:
    record: str | None
    """The base's, if that is a generation of this warehouse."""
    until: float
    """In seconds since 1970."""
    format: int = FORMAT


_HOLD = StoredFormat(Hold, FORMAT)


def number_of(token: str) -> str:
    """Give the hold's number for the token of a draft's folder, by which a killed draft is known."""
    return str(int(token, 16))


def holder_of(owner: str) -> str | None:
    """Give the number of the hold that a schema's owner or a record belongs to, if it is a preview's."""
    found = _OWNER.fullmatch(owner)
    return found[1] if found else None


class Markers:
    """Views of the control schema that each hold one JSON document, and are made and dropped in one step."""

    def __init__(self, client: Client, schema: str) -> None:
        self._client, self._schema = client, schema

    def put(self, name: str, document: object) -> None:
        self._client.create_schema(self._schema)
        text = literal(json.dumps(document))
        self._client.fetch(f"create or replace view {self.place(name)} as select {text} as document")

    def drop(self, name: str) -> None:
        self._client.fetch_if_there(f"drop view if exists {self.place(name)}")

    def read(self, prefix: str, listed: Collection[tuple[str, str]] | None = None) -> dict[str, str]:
        """Give the documents by their numbers. `listed` is a listing that covers the control schema."""
        listed = self._client.listing([self._schema]) if listed is None else listed
        names = [name for schema, name in listed if schema == self._schema and name.startswith(prefix)]
        rows = {
            name: self._client.fetch_if_there(f"select document from {self.place(name)}") for name in names
        }
        return {name.removeprefix(prefix): found[0][0] for name, found in rows.items() if found}

    def place(self, name: str) -> str:
        return self._client.relation(self._schema, name)

    def hold(self, number: str, hold: Hold) -> None:
        self.put(HOLD + number, asdict(hold))

    def standing_holds(self, dead: Collection[str] = ()) -> dict[str, Hold]:
        """Give the holds by number, and drop those that are over. `dead` are the tokens of killed commands."""
        listed, killed = self._client.listing([self._schema]), set(map(number_of, dead))
        holds = {n: _HOLD.load(text, self.place(HOLD + n)) for n, text in self.read(HOLD, listed).items()}
        for number, hold in list(holds.items()):
            is_kept = (self._schema, PREVIEW + number) in listed
            if not is_kept and (number in killed or hold.until < time.time()):
                self.drop(HOLD + number)
                del holds[number]
            elif (self._schema, hold.record) not in listed:
                # It came too late for that generation, and is about to name the next.
                hold.record = None
        return holds
