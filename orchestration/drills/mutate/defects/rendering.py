"""One compilation of a model, and the same defect in another, such as the one for a unit test."""

from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property

from orchestration.drills.mutate.defects import columns, rows, values, windows
from orchestration.drills.mutate.defects.defect import Defect, one
from orchestration.drills.mutate.defects.tokens import Span, Tokens

_FINDERS = (
    rows.boundaries,
    rows.filters,
    rows.join_conditions,
    rows.join_types,
    rows.distincts,
    values.aggregates,
    values.case_branches,
    values.ratios,
    values.signs,
    values.defaults,
    windows.windows,
    windows.orders,
)


class Rendering:
    def __init__(self, tokens: Tokens, whole_sql: str | None = None) -> None:
        """`whole_sql` has the tokens at the same offsets, and also the ephemeral models that they read."""
        self.tokens, self.whole_sql = tokens, whole_sql or tokens.sql
        self._alignments: dict[Rendering, _Alignment] = {}

    @cached_property
    def defects(self) -> list[Defect]:
        """Those that the text alone shows, which is all but a similar column."""
        found = (defect for find in _FINDERS for defect in find(self.tokens))
        return [defect for defect in found if all(span.start < span.end for span, _ in defect.edits)]

    def every_defect(self, describe: columns.Describe) -> list[Defect]:
        """In the order of the text. Two that give the same query count as one."""
        found = [*self.defects, *columns.similar_columns(self.tokens, self.whole_sql, describe)]
        distinct = {defect.edits: defect for defect in reversed(found)}
        return sorted(distinct.values(), key=lambda defect: (defect.at.start, defect.kind, defect.variant))

    def with_defect(self, defect: Defect) -> str:
        return defect.planted_in(self.tokens, self.whole_sql)

    def counterpart(self, defect: Defect, origin: "Rendering") -> Defect | None:
        """Find here a defect of another compilation. None if a macro's override or a branch left its code out.

        The defect is looked for afresh, since a variable's other value may have changed where its operands end.
        """
        if origin is self:
            return defect
        if origin not in self._alignments:
            self._alignments[origin] = _Alignment(origin.tokens, self.tokens)
        same, starts = self._alignments[origin].same, self._alignments[origin].starts
        if not any(index in same for index in range(*defect.at)):
            return None
        if defect.kind == columns.KIND:
            edits = tuple((one(same[span.start]), new) for span, new in defect.edits if span.start in same)
            return replace(defect, at=one(same[defect.at.start]), edits=edits)
        alike = (each for each in self.defects if (each.kind, each.variant) == (defect.kind, defect.variant))
        found = [each for each in alike if each.at.start in starts.get(defect.at.start, ())]
        return min(found, key=lambda each: abs(_size(each.at) - _size(defect.at)), default=None)


def _size(span: Span) -> int:
    return span.end - span.start


class _Alignment:
    def __init__(self, origin: Tokens, other: Tokens) -> None:
        self.same: dict[int, int] = {}
        """Where each token of the origin is in the other, if it is there."""
        self.starts: dict[int, set[int]] = {}
        """Where what starts at a token of the origin may start in the other."""
        old, new = ([token.text.lower() for token in each.tokens] for each in (origin, other))
        for change, start, end, at, until in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            self.starts.setdefault(start, set()).add(at)
            if change == "equal":
                self.same |= zip(range(start, end), range(at, until), strict=True)
        for index, at in self.same.items():
            self.starts.setdefault(index, set()).add(at)
