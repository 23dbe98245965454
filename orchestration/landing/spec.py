"""What a dbt source says about a landing table: its columns, and the settings under `meta.weir`."""

import codecs
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.periods import Grain
from orchestration.core.project import Node
from orchestration.core.storage import digest
from orchestration.errors import WeirError, did_you_mean

READER_VERSION = 1
"""Raise this whenever the same file would land differently, so that every file is read again."""

QUARANTINE_SCHEMA = "weir_quarantine"
BOOKKEEPING = {"_file": "VARCHAR", "_row": "BIGINT"}
INPUT_CHECKS = (
    "missing_columns",
    "unexpected_columns",
    "type_drift",
    "duplicate_keys_identical",
    "duplicate_keys_conflicting",
    "quarantined_share",
    "source_freshness",
)


def fold(name: str) -> str:
    """A column's name, as it is compared: without case or surrounding space."""
    return unicodedata.normalize("NFC", name).strip().lower()


@dataclass(frozen=True)
class TableSpec:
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
    sheet: str | None = None
    header_row: int | None = None
    footer_rows: int = 0
    null_values: tuple[str, ...] = ()
    trim: bool = True
    rename: dict[str, str] = field(default_factory=dict)

    optional: tuple[str, ...] = ()
    max_quarantined_share: float = 0.0
    severity: dict[str, str] = field(default_factory=dict)
    freshness: dict[str, Any] | None = None

    @classmethod
    def of_node(cls, node: Node) -> "TableSpec":
        """Make the spec of a landing table, whose settings were validated when the project was described."""
        columns = {name: column["data_type"] for name, column in node.columns.items()}
        settings = node.settings | ({"freshness": node.freshness} if node.freshness else {})
        return cls.from_source(node.name.split(".", 1)[1], columns, settings, node.path)

    @classmethod
    def from_source(
        cls, name: str, columns: dict[str, str | None], settings: dict[str, Any], place: str
    ) -> "TableSpec":
        """The spec of a source table, given its `meta.weir` mapping. Refuses what it does not know."""
        if not isinstance(settings, dict):
            raise WeirError(
                f"meta.weir of landing.{name} is not a mapping.",
                place=place,
                fix="Write `weir: {key: [id]}`.",
            )
        values: dict[str, Any] = {}
        for setting, value in settings.items():
            if setting in _READ_ELSEWHERE:
                continue
            if setting not in _SETTINGS:
                raise WeirError(
                    f"landing.{name} has an unknown setting '{setting}' under meta.weir.",
                    place=place,
                    fix=did_you_mean(str(setting), [*_SETTINGS, *_READ_ELSEWHERE]),
                )
            if value is not None:
                values[setting] = _validated(name, setting, value, place)
        declared = {
            column: kind or None for column, kind in columns.items() if fold(column) not in BOOKKEEPING
        }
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
        for check, level in self.severity.items():
            if check not in INPUT_CHECKS:
                cause = f"landing.{self.name} sets the severity of '{check}', which is not an input check."
                raise WeirError(cause, place=place, fix=did_you_mean(check, INPUT_CHECKS))
            if level not in ("error", "warn", "ignore"):
                cause = f"landing.{self.name} sets the severity of {check} to '{level}'."
                raise WeirError(cause, place=place, fix="Write error, warn or ignore.")

    @property
    def version(self) -> str:
        """Changes when the same files could land as other rows."""
        reading = [getattr(self, setting) for setting in _READER_SETTINGS]
        return digest(READER_VERSION, list(self.required.items()), self.period, self.grain, reading)

    @property
    def required(self) -> dict[str, str | None]:
        """The columns that the table always has: those declared, the period and the key."""
        named = {fold(name): name for name in (self.period, *self.key) if name}
        for name in self.columns:
            named.pop(fold(name), None)
        return self.columns | dict.fromkeys(named.values())

    def declared_type(self, name: str) -> str | None:
        return next((kind for column, kind in self.columns.items() if fold(column) == fold(name)), None)

    def is_period(self, name: str) -> bool:
        return self.period is not None and fold(name) == fold(self.period)

    def column_for(self, header: str) -> str:
        """The name under which a file's column lands."""
        name = next((new for old, new in self.rename.items() if fold(old) == fold(header)), header)
        tidy = unicodedata.normalize("NFC", name).strip()
        return next((column for column in self.required if fold(column) == fold(name)), tidy)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _are_names(value: object) -> bool:
    return isinstance(value, list | tuple) and all(map(_is_name, value))


def _is_name_map(value: object) -> bool:
    return isinstance(value, dict) and _are_names([*value, *value.values()])


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value <= 10_000


def _is_encoding(value: Any) -> bool:
    try:
        "".encode(codecs.lookup(value).name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


_Rule = tuple[Callable[[Any], bool], str]
_READER_SETTINGS: dict[str, _Rule] = {
    "separator": (
        lambda v: isinstance(v, str) and len(v) == 1 and v not in '"\r\n',
        'one character in quotes, such as ";", or tab',
    ),
    "decimal": (lambda v: v in (".", ","), '"." or ","'),
    "date_order": (lambda v: v in ("dmy", "mdy", "ymd"), "dmy, mdy or ymd"),
    "encoding": (_is_encoding, "the name of an encoding, such as utf-8 or cp1251"),
    "sheet": (_is_name, "a sheet's name, in quotes"),
    "header_row": (_is_count, "the header's row number from 1, or 0 for a file without one"),
    "footer_rows": (_is_count, "a number of rows"),
    "null_values": (_are_names, 'a list of texts in quotes, such as ["n/a", "-"]'),
    "trim": (lambda v: isinstance(v, bool), "true or false"),
    "rename": (_is_name_map, "a mapping of headers to columns, such as {amount_eur: amount}"),
}
_SETTINGS: dict[str, _Rule] = {
    "period": (_is_name, "a column's name"),
    "grain": (lambda v: v in ("month", "day"), "month or day"),
    "key": (_are_names, "a list of columns"),
    "measure": (_is_name, "a column's name"),
    "group": (_is_name, "a column's name"),
    **_READER_SETTINGS,
    "optional": (_are_names, "a list of columns"),
    "max_quarantined_share": (lambda v: type(v) in (int, float) and 0 <= v <= 1, "a share from 0 to 1"),
    "severity": (_is_name_map, "a mapping of input checks to error, warn or ignore"),
    "freshness": (lambda v: isinstance(v, dict), "a mapping, as dbt's freshness is"),
}
_READ_ELSEWHERE = ("owner", "classification")


def _validated(table: str, setting: str, value: Any, place: str) -> Any:
    if setting in ("key", "optional", "null_values") and isinstance(value, str):
        value = [value]
    if setting == "separator" and value in ("tab", "\\t"):
        value = "\t"
    accepts, expected = _SETTINGS[setting]
    if not accepts(value):
        raise WeirError(
            f"The setting {setting} of landing.{table} cannot be {value!r}.",
            place=place,
            fix=f"Give {expected}.",
        )
    return tuple(value) if isinstance(value, list) else value
