"""What is kept of a table's rows and of what was found in them, and its stored form."""

import base64
import zlib
from dataclasses import dataclass, field

import msgspec

from orchestration.core.ledger import Ledger
from orchestration.core.periods import Grain
from orchestration.core.storage import digest
from orchestration.core.stored import DamagedError, StoredFormat

FORMAT = 1
QUANTILES = (0.02, 0.08, 0.15, 0.4, 0.5, 0.6, 0.85, 0.92, 0.98)


class ColumnProfile(msgspec.Struct, omit_defaults=True):
    """One column in one period. The counts are of the sampled rows."""

    family: str
    values: int
    """How many are not NULL."""
    distinct: int = 0
    commonest: int = 0
    """How many rows hold its most frequent value."""
    digest: str = ""
    groups: dict[str, int] = {}
    """The rows of each frequent value, by a hash of the value."""
    counts: dict[str, int] = {}
    """How many values have each trait, such as `zero` or `upper`."""
    positive: list[float] = []
    """The `QUANTILES` of its values above zero."""
    negative: list[float] = []
    """The `QUANTILES` of the size of its values below zero."""
    length: float = 0
    """The mean length of a text."""
    above: dict[str, tuple[int, int]] = {}
    """By another column: in how many rows this one is the greater, and in how many they differ."""
    is_calendar: bool = False
    """It has one value, which tells the date, as a column `month` has."""


class Profile(msgspec.Struct, omit_defaults=True):
    """One period of a table, or all of one that has no periods. A column with only NULLs is left out."""

    rows: int
    sampled: int = 0
    distinct: int = 0
    """How many of the sampled rows are left when repeats are taken out."""
    reach: float | None = None
    """The share of the period that had passed at its last row, where rows have a finer time than the period."""
    columns: dict[str, ColumnProfile] = {}

    def group_share(self, column: str, group: str) -> float:
        return self.columns[column].groups.get(group, 0) / self.sampled if column in self.columns else 0


class Finding(msgspec.Struct, omit_defaults=True):
    """One measure of a period that is unlike the earlier ones."""

    kind: str
    column: str = ""
    other: str = ""
    """A second column, a group's hash, an earlier period or a type, as the kind needs."""
    value: float = 0
    seen: tuple[float, float] = (0, 0)
    """The least and the most of the earlier periods."""
    allowed: tuple[float | None, float | None] = (None, None)
    history: int = 0
    """How many periods it was compared with."""
    weekday: str = ""
    """Set if those are of one weekday."""
    is_restated: bool = False
    """It was found against the earlier periods as they were before they, too, changed."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.column, "" if self.kind == "resent" else self.other

    @property
    def signature(self) -> tuple[str, str, str, bool]:
        """Equal for findings of one change that goes on."""
        return *self.key, self.allowed[0] is not None and self.value < self.allowed[0]


class Entry(msgspec.Struct, omit_defaults=True):
    """A period's profile, and the verdict on it."""

    checksum: str
    profile: Profile
    basis: str = ""
    """A hash of everything that the verdict rests on."""
    findings: list[Finding] = []
    is_judged: bool = False
    """False if it had too few periods before it."""
    is_accepted: bool = False

    @property
    def fingerprint(self) -> str:
        """What a waiver covers. It does not depend on the files that the rows came in, as the checksum does."""
        return digest(msgspec.json.encode(self.profile).decode())


@dataclass
class History:
    grain: Grain | None = None
    """None where the entries are generations."""
    timed_by: str = ""
    """The column or expression that gives each row its period."""
    entries: dict[str, Entry] = field(default_factory=dict)
    """By period, or by a generation's number, oldest first."""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By column, the value that each group's hash stands for. A restricted column has none."""
    hidden: list[str] = field(default_factory=list)
    """The restricted columns."""
    held: dict[str, int] = field(default_factory=dict)
    """The rows that the table has in each period, and without one."""
    is_held_back: bool = False
    """`held` still has periods that have left, or lacks new undated rows, as nobody has accepted that."""
    format: int = FORMAT

    @property
    def has_judged(self) -> bool:
        return any(entry.is_judged for entry in self.entries.values())


def read_history(ledger: Ledger, table: str) -> History:
    """Read a table's profiles. They are learnt again if there are none, or they are damaged."""
    try:
        stored = zlib.decompress(base64.b64decode(ledger.profiles[table]))
        return StoredFormat(History, FORMAT).load(stored, f"the profiles of {table}")
    except (KeyError, zlib.error, DamagedError, ValueError):
        return History()


def write_history(ledger: Ledger, table: str, history: History) -> None:
    """They are one compressed text, so that commands which do not need them pay nothing to read the ledger."""
    ledger.profiles[table] = base64.b64encode(zlib.compress(msgspec.json.encode(history))).decode()
