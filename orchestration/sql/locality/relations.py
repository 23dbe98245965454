"""What is known of a query's rows, and how each relational operator changes it.

A relation keeps two promises, whichever periods of the parents the query is run over.

1. Each of its rows has a witness: a case, and a parent row for each of that case's variables, such that the
   case's facts hold and the tracked columns have the values of their terms.
2. The rows with given tracked values are the same as over whole parents, provided that the periods present
   include all that any witness of those values reads.

So `group by`, `distinct` and the set operations need no rule of their own. They only combine rows that
agree on every tracked column that they output.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from orchestration.sql.locality.facts import Binding, Fact, equal_periods, unbind
from orchestration.sql.locality.inputs import too_complex
from orchestration.sql.locality.terms import ColumnValue, Opaque, RowCell, RowVar, Term, substitute

_MOST_CASES = 256
_MOST_READS = 512
_MOST_ROWS = 1000


@dataclass(frozen=True)
class RowRead:
    """A dependency on the rows of a periodic parent that meet some conditions."""

    period: RowCell
    facts: tuple[Fact, ...] = ()
    construct: str = ""
    """The part of the query that reads them, as a phrase for messages."""


@dataclass(frozen=True)
class Case:
    """One way in which a row can arise, such as one branch of a union."""

    origins: tuple[RowRead, ...] = ()
    """The periodic rows that it is made from, and so cannot exist without."""
    facts: tuple[Fact, ...] = ()
    reads: tuple[RowRead, ...] = ()
    """The other periodic rows whose presence or values can change it."""

    def as_reads(self, facts: Sequence[Fact], construct: str) -> list[RowRead]:
        """List what another row reads by depending on this case's rows that meet `facts`."""
        known = (*self.facts, *facts)
        return [RowRead(origin.period, known, construct) for origin in self.origins] + [
            RowRead(read.period, (*known, *read.facts), read.construct) for read in self.reads
        ]

    def covers(self, read: RowRead) -> bool:
        """Tell whether the read is of a period that the row is made from anyway."""
        first = equal_periods(unbind((*self.facts, *read.facts))[0])
        return read.period in first and any(
            first.get(origin.period) == first[read.period]
            and origin.period.row.grain == read.period.row.grain
            for origin in self.origins
        )


Cases = tuple[Case, ...]
NamedValues = tuple[tuple[str, ColumnValue], ...]


@dataclass(frozen=True)
class KnownRows:
    columns: NamedValues
    """Lower-case names, or "" where the engine makes one up, and values."""
    cases: Cases = (Case(),)


class RowVars:
    """Numbers the row variables of one proof in order of creation."""

    def __init__(self) -> None:
        self.count = 0

    def new(self, like: RowVar) -> RowVar:
        self.count += 1
        if self.count > _MOST_ROWS:
            raise too_complex()
        return RowVar(self.count, like.table)

    def renamer(self, after: int) -> Callable[[Term], Term]:
        """Return a function that swaps each variable made since the count was `after` for a new one."""
        renamed: dict[RowVar, RowVar] = {}

        def rename(cell: RowCell) -> RowCell:
            if cell.row.number <= after:
                return cell
            if cell.row not in renamed:
                renamed[cell.row] = self.new(cell.row)
            return replace(cell, row=renamed[cell.row])

        return lambda term: substitute(term, rename)


def bounded(cases: Iterable[Case]) -> Cases:
    """Drop repeated cases, and give up if there are still too many."""
    found = tuple(dict.fromkeys(cases))
    if len(found) > _MOST_CASES or any(len(case.reads) > _MOST_READS for case in found):
        raise too_complex()
    return found


def where(cases: Cases, facts: Sequence[Fact]) -> Cases:
    return tuple(replace(case, facts=(*case.facts, *facts)) for case in cases)


def reading(cases: Cases, reads: Sequence[RowRead]) -> Cases:
    return bounded(
        replace(case, reads=(*case.reads, *(read for read in reads if not case.covers(read))))
        for case in cases
    )


def as_reads(cases: Cases, facts: Sequence[Fact], construct: str) -> list[RowRead]:
    return [read for case in cases for read in case.as_reads(facts, construct)]


def product(left: Cases, right: Cases, construct: str) -> Cases:
    """Pair each case with each other. The first join of two periodic sides is the one that messages name."""

    def pair(a: Case, b: Case) -> Case:
        origins = a.origins + b.origins
        if a.origins and b.origins:
            origins = tuple(replace(origin, construct=origin.construct or construct) for origin in origins)
        return Case(origins, a.facts + b.facts, a.reads + b.reads)

    return bounded(pair(a, b) for a in left for b in right)


def collapse(relation: KnownRows, construct: str) -> KnownRows:
    """Make every row depend on all the others, as a limit or an aggregate with no groups does."""
    columns = tuple((name, Opaque(construct)) for name, _ in relation.columns)
    return KnownRows(columns, reading((Case(),), as_reads(relation.cases, (), construct)))


def renamed(cases: Cases, rename: Callable[[Term], Term]) -> Cases:
    """Copy the cases with other variables, to stand for a second row of the same relation."""

    def cell(old: RowCell) -> RowCell:
        new = rename(old)
        assert isinstance(new, RowCell)
        return new

    def facts(old: tuple[Fact, ...]) -> tuple[Fact, ...]:
        return tuple(
            Binding(cell(f.cell), rename(f.term)) if isinstance(f, Binding) else rename(f) for f in old
        )

    def reads(old: tuple[RowRead, ...]) -> tuple[RowRead, ...]:
        return tuple(RowRead(cell(read.period), facts(read.facts), read.construct) for read in old)

    return tuple(Case(reads(case.origins), facts(case.facts), reads(case.reads)) for case in cases)
