"""Cuts a table into what is compared: its own periods, the days or months of a time column, or its generations."""

from dataclasses import dataclass, replace
from statistics import median

from orchestration.core import periods
from orchestration.core.ledger import Columns, Measure, Table
from orchestration.core.periods import WHOLE, Grain
from orchestration.core.project import Node
from orchestration.drift.profiles import History
from orchestration.drift.profiling import Subject
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import PeriodColumn, measure
from orchestration.errors import WeirError
from orchestration.landing.spec import BOOKKEEPING
from orchestration.sql import ident
from orchestration.sql.type_names import family

_TIME = "weir_time"
_FEWEST_ROWS_A_DAY = 10
_FEWEST_DAYS = 7


class LostTimeError(WeirError):
    """The column that a table was cut by can no longer be read."""


@dataclass(frozen=True)
class Timeline:
    subject: Subject
    sizes: dict[str, Measure]
    """Of each period that has rows, or of the whole table."""
    timed_by: str = ""
    is_by_load: bool = False
    """Its time is when a row was loaded, so a row that is loaded again leaves its period."""
    undated: int = 0
    """How many rows are in no period."""

    @property
    def grain(self) -> Grain | None:
        return self.subject.period.grain if self.subject.period else None


def timeline_of(
    database: Database, node: Node, table: Table, history: History, grain: Grain | None
) -> Timeline:
    """`grain` is the one that the settings choose for a table that is cut by a time column."""
    relation = table.relation if table.stored else str(node.location)
    every = table.columns if table.stored else database.columns(relation)
    columns = [column for column in every if node.origin != "landing" or column[0] not in BOOKKEEPING]
    is_table = table.stored and not table.is_view
    subject = Subject(relation, columns, None, _without(columns, node.loaded_at) or columns, is_table)
    if period := PeriodColumn.of(table):
        sizes = {key: Measure(part.rows, part.checksum) for key, part in table.slices.items()}
        subject = replace(subject, columns=_without(columns, period.name), period=period)
        return _by_period(subject, sizes, period.name)
    # An external source may name a period, though nothing is built by it.
    named = node.settings.get("period") if node.origin == "external" else None
    if period := PeriodColumn.find(columns, named, node.grain):
        subject = replace(subject, columns=_without(columns, period.name), period=period)
        return _by_period(subject, measure(database, relation, every, period), period.name)
    # A setting of a whole source or folder also reaches the tables that lack its column.
    for time in filter(None, (node.event_time, node.loaded_at)):
        is_known = _is_settled(history, time)
        plain = PeriodColumn.find(columns, time.strip('"'), "day")
        value = ident(plain.name) if plain else time
        timed = replace(
            subject,
            relation=f"(select *, try_cast({value} as timestamp) as {_TIME} from {relation})",
            columns=[column for column in _without(columns, time) if not _is_load_time(column, node)],
        )
        if not plain and not _can_read(database, timed.relation) and _can_read(database, relation):
            if is_known:
                raise LostTimeError(f"{time} gave each row its time, and is no longer in the table")
            continue
        for each in [grain] if grain else _grains(history, time):
            period = PeriodColumn(_TIME, "TIMESTAMP", each)
            found = _by_period(
                replace(timed, period=period), measure(database, timed.relation, every, period), time
            )
            if grain or each == "month" or _is_daily(found.sizes, history):
                break
        if found.sizes or is_known:
            return replace(found, is_by_load=time != node.event_time)
    if table.stored:
        return Timeline(subject, {WHOLE: Measure(table.rows, table.checksum)})
    return Timeline(subject, measure(database, relation, every))


def _without(columns: Columns, name: str | None) -> Columns:
    return [column for column in columns if column[0].lower() != (name or "").strip('"').lower()]


def _is_load_time(column: tuple[str, str], node: Node) -> bool:
    return family(column[1]) != "date" and not _without([column], node.loaded_at)


def _can_read(database: Database, relation: str) -> bool:
    try:
        database.columns(relation)
    except DatabaseError:
        return False
    return True


def _by_period(subject: Subject, sizes: dict[str, Measure], timed_by: str) -> Timeline:
    dated = {key: size for key, size in sizes.items() if size.rows and periods.is_period(key)}
    undated = sum(size.rows for key, size in sizes.items() if key not in dated)
    return Timeline(subject, dated, timed_by, undated=undated)


def _is_settled(history: History, time: str) -> bool:
    return history.timed_by == time and history.has_judged


def _grains(history: History, time: str) -> list[Grain]:
    """A table keeps its grain once it has been judged by it."""
    return [history.grain] if history.grain and _is_settled(history, time) else ["day", "month"]


def _is_daily(sizes: dict[str, Measure], history: History) -> bool:
    """Days are compared, unless they have too few rows for that and there are enough of them to tell."""
    recent = [sizes[key].rows for key in sorted(sizes)[-8 * _FEWEST_DAYS :]]
    if len(recent) < _FEWEST_DAYS or (history.grain == "day" and history.has_judged):
        return True
    return median(recent) >= _FEWEST_ROWS_A_DAY or median(recent) == min(recent) == max(recent)
