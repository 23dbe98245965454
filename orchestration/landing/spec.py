"""What a dbt source says about a landing table: its columns, and the settings under `meta.weir`."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from orchestration.core.masking import MASK
from orchestration.core.periods import Grain
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.errors import WeirError

READER_VERSION = 4
"""Raise this whenever the same file would land differently, so that every file is read again."""

QUARANTINE_SCHEMA = "weir_quarantine"
BOOKKEEPING = {"_file": "VARCHAR", "_row": "BIGINT"}
EVERY_COLUMN = "*"


def fold(name: str) -> str:
    """Return a column's name as it is compared: without case or surrounding space."""
    return unicodedata.normalize("NFC", name).strip().lower()


@dataclass(frozen=True)
class Expected:
    """The type that a transform will give a column.

    The reader reads the values as that type's, and leaves it to the transform to reject those that do not fit.
    """

    type: str | None
    is_direct: bool = True
    """Nothing reads the column before it is converted, so it may be handed over as exact text."""

    @property
    def wants_json(self) -> bool:
        """Whether a nested value should come as JSON, from which a decimal is read with all its digits."""
        return self.is_direct and (self.type == "JSON" or "DECIMAL" in (self.type or ""))


@dataclass(frozen=True)
class TableSpec:
    """A landing table's columns and settings. `config.settings.LandingSettings` describes the settings."""

    name: str
    columns: dict[str, str | None] = field(default_factory=dict)
    """Each declared column's DuckDB type, or None to infer it."""
    period: str | None = None
    grain: Grain = "month"
    key: tuple[str, ...] = ()
    measure: str | None = None
    group: str | None = None

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheet: tuple[str, ...] = ()
    header_row: int | None = None
    footer_rows: int = 0
    short_rows: str = "quarantine"
    totals_rows: str = "quarantine"
    null_values: tuple[str, ...] = ()
    trim: bool = True
    rename: dict[str, str] = field(default_factory=dict)
    positions: dict[str, list[int]] = field(default_factory=dict)
    row_tag: str | None = None

    optional: tuple[str, ...] = ()
    max_quarantined_share: float = 0.0
    severity: dict[str, str] = field(default_factory=dict)
    freshness: dict[str, Any] | None = None

    zone: str | None = None
    """The profile's time zone, if it names one."""
    restricted: tuple[str, ...] = ()
    """The columns whose values no message may show, or `EVERY_COLUMN`."""
    expected: dict[str, Expected] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    """The column of each header that differs from another only in case, so that all files agree."""

    @classmethod
    def of_node(cls, node: Node, zone: str | None = None) -> "TableSpec":
        """Make the spec of a landing table, whose settings were validated when the project was described."""
        columns = {name: column["data_type"] for name, column in node.columns.items()}
        settings = node.landing | ({"freshness": node.freshness} if node.freshness else {})
        spec = cls._of(node.name.split(".", 1)[1], columns, settings, node.path)
        return replace(spec, zone=zone)

    @classmethod
    def from_source(
        cls, name: str, columns: dict[str, str | None], settings: dict[str, Any], place: str
    ) -> "TableSpec":
        """Make a spec from settings as a user wrote them. Validating them imports pydantic."""
        from orchestration.project.describe_settings import landing_settings

        return cls._of(name, columns, landing_settings(settings, f"landing.{name}", place), place)

    @classmethod
    def _of(
        cls, name: str, columns: dict[str, str | None], settings: dict[str, Any], place: str
    ) -> "TableSpec":
        declared = {
            column: kind or None for column, kind in columns.items() if fold(column) not in BOOKKEEPING
        }
        values: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in settings.items()}
        spec = cls(name, declared, **values)
        spec._require_consistent(place)
        return spec

    def _require_consistent(self, place: str) -> None:
        if len({fold(column) for column in self.columns}) < len(self.columns):
            raise WeirError(f"landing.{self.name} declares a column twice.", place=place, fix="Remove one.")
        kind = self.declared_type(self.period) if self.period else None
        if kind and not re.match(r"(?i)\s*(n?varchar|text|string|char|date|timestamp)", kind):
            raise WeirError(
                f"The period column '{self.period}' of landing.{self.name} is declared as {kind}.",
                place=place,
                fix="Declare it as varchar, date or timestamp. Values such as 202607 are read as periods.",
            )

    @property
    def version(self) -> str:
        """A hash that changes when the same files could land as other rows."""
        parsing = [self.separator, self.decimal, self.date_order, self.encoding, self.sheet, self.header_row]
        reading = [*parsing, self.footer_rows, self.null_values, self.trim, self.rename]
        reading += [self.short_rows, self.totals_rows, self.zone, self.restricted]
        rare = filter(None, [self.positions, self.row_tag])  # left out unless set, so that stored hashes hold
        return digest(READER_VERSION, list(self.required.items()), self.period, self.grain, reading, *rare)

    @property
    def required(self) -> dict[str, str | None]:
        """The columns that the table always has: those declared, the period and the key."""
        named = {fold(name): name for name in (self.period, *self.key) if name}
        for name in self.columns:
            named.pop(fold(name), None)
        return self.columns | dict.fromkeys(named.values())

    @cached_property
    def known_names(self) -> frozenset[str]:
        """Every header that it mentions, folded."""
        return frozenset(map(fold, (*self.required, *self.rename, *self.expected)))

    def declared_type(self, name: str) -> str | None:
        return next((kind for column, kind in self.columns.items() if fold(column) == fold(name)), None)

    def is_period(self, name: str) -> bool:
        return self.period is not None and fold(name) == fold(self.period)

    def expected_of(self, name: str) -> Expected | None:
        return next((found for column, found in self.expected.items() if fold(column) == fold(name)), None)

    def renamed(self, header: str, headers: Collection[str]) -> str | None:
        """Return what `rename` calls a header. An entry that spells one of `headers` exactly is for that one alone."""
        exact = {other.strip() for other in headers} - {header.strip()}
        entries = (new for old, new in self.rename.items() if fold(old) == fold(header) and old not in exact)
        return self.rename.get(header.strip()) or next(entries, None)

    def column_for(self, header: str, headers: Collection[str] = ()) -> str:
        """Return the name under which a file's column lands. `headers` are all of that file's."""
        name = self.renamed(header, headers) or self.spellings.get(header.strip(), header)
        tidy = unicodedata.normalize("NFC", name).strip()
        return next((column for column in self.required if fold(column) == fold(name)), tidy)

    def shown(self, value: str, column: str | None = None) -> str:
        """Quote a value for a message, or mask it if its column, or an unknown one, may be restricted."""
        hidden = set(map(fold, self.restricted))
        is_hidden = bool(hidden) if column is None else not hidden.isdisjoint({fold(column), EVERY_COLUMN})
        return f"'{MASK if is_hidden else value}'"
