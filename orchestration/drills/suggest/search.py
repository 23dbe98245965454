"""Searches for the few rows and columns on which the most mutants of a model give other rows than it does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from orchestration.drills.suggest.bench import Output
from orchestration.drills.suggest.inputs import Fixture
from orchestration.drills.suggest.proposal import Missed
from orchestration.drills.suggest.subject import Subject
from orchestration.drills.suggest.tables import entity_of

_PATIENCE = 90
"""How many variations in a row may find nothing, while a mutant that has an effect is left."""
_BRIEF_PATIENCE = 20
_SHRINK_ABOVE_ROWS = 40
_FULL_AT_ROWS = 14
"""A test with this many given rows takes no more mutants, so that it can still be read."""
_MOST_EXPECTED_ROWS = 32
"""Enough to overfill a window of a month's days."""
_FRAME = re.compile(r"(?i)\b(\d+)'?(?:\s+[a-z]+'?)?\s+(?:preceding|following)\b")
_FINAL_TRIES = 6


@dataclass(frozen=True)
class Example:
    given: Fixture
    expected: Output
    catches: list[Missed]

    @property
    def size(self) -> int:
        return sum(map(len, self.given.values()))


def find_examples(subject: Subject, mutants: list[Missed]) -> Iterator[Example]:
    """Yield examples until none of the mutants that have an effect is left, or no rows are found for those."""
    left = list(mutants)
    while any(mutant.has_effect for mutant in left):
        search = _Search(subject, left)
        if (found := search.grow()) is None:
            return
        example = search.finish(found)
        if example and any(mutant.has_effect for mutant in example.catches):
            yield example
        left = [mutant for mutant in left if mutant not in (example or found).catches]


class _Search:
    def __init__(self, subject: Subject, mutants: list[Missed]) -> None:
        self._subject, self._bench, self._mutants = subject, subject.bench, mutants
        self._hidden = subject.tables.hidden(subject.name)

    def _output(self, given: Fixture, columns: list[str]) -> Output | None:
        """Run the model, less any hidden column that has a constant of its SQL, which may be a real value."""
        output = self._bench.today(given, columns)
        texts = self._subject.texts
        shown = [
            c for c in columns if output and not (c.lower() in self._hidden and texts & set(output.values(c)))
        ]
        return output.only(shown) if output and shown else None

    def _caught(self, given: Fixture, expected: Output, mutants: list[Missed]) -> list[Missed]:
        return [mutant for mutant in mutants if self._bench.catches(given, expected, mutant.sql or "")]

    def _still_catches(self, given: Fixture, expected: Output, mutants: list[Missed]) -> bool:
        """The mutant that gets away is moved to the front, since it is likely to be the next to."""
        for mutant in mutants:
            if not self._bench.catches(given, expected, mutant.sql or ""):
                mutants.insert(0, mutants.pop(mutants.index(mutant)))
                return False
        return True

    def grow(self) -> Example | None:
        """Climb from real rows: keep each change that catches another mutant, and loses none."""
        subject, variations = self._subject, self._subject.variations
        best: Example | None = None

        def left(*, only_effective: bool = False) -> list[Missed]:
            caught = best.catches if best else []
            return [m for m in self._mutants if m not in caught and (m.has_effect or not only_effective)]

        def attempt(given: Fixture, sought: list[Missed]) -> bool:
            nonlocal best
            output = self._output(given, self._bench.columns) if sought else None
            gained = self._caught(given, output, sought) if output else []
            expected = self._bench.lasting(given, output) if output and gained else None
            if expected is None:
                return False
            gained = gained if expected == output else self._caught(given, expected, gained)
            if best is None and not any(mutant.has_effect for mutant in gained):
                return False
            if not gained or (best and not self._still_catches(given, expected, best.catches)):
                return False
            best = Example(given, expected, [*gained, *(best.catches if best else [])])
            best = self._fewest_rows(best) if best.size > _SHRINK_ABOVE_ROWS else best
            return True

        def added(rows: Fixture) -> Fixture:
            return variations.joined(best.given, rows) if best else rows

        for sample in subject.samples:
            attempt(added(sample), left())
        attempt(variations.with_boundaries(added(subject.samples[0])), left())
        for mutant in left(only_effective=True):
            for rows in subject.rows_behind(mutant.sql or "") if mutant in left() else ():
                attempt(added(rows), left(only_effective=True))
        if sought := left(only_effective=True):
            attempt(variations.doubled(variations.with_boundaries(added(subject.samples[0]))), sought)
        # A window's edge shows only in more rows than it takes. So many get a test to themselves.
        lengths = sorted({int(reach) + 2 for reach in _FRAME.findall(subject.sql)}, reverse=True)
        for length, days, sample in product(lengths, (1, 7, 31), subject.samples):
            if best is None and length <= _MOST_EXPECTED_ROWS:
                attempt(variations.series(sample, length, days), left())
        if best and left():
            best = self._fewest_rows(best)
        idle = 0
        while idle < _PATIENCE and (sought := left(only_effective=idle >= _BRIEF_PATIENCE)):
            if (
                best
                and best.size >= _FULL_AT_ROWS
                and (best := self._fewest_rows(best)).size >= _FULL_AT_ROWS
            ):
                break
            sample = subject.samples[idle // 4 % 2]
            # With no example yet, a single row may be the only fixture that has no ties.
            few = {name: rows[: 1 + idle % 4] for name, rows in sample.items()}
            start = best.given if best and idle % 4 else added(few)
            idle = 0 if attempt(variations.varied(start), sought) else idle + 1
        return best

    def _fewest_rows(self, example: Example) -> Example:
        """Remove runs of rows, and then single ones, for as long as every mutant stays caught."""
        step = max(map(len, example.given.values()), default=0)
        while step:
            size = example.size
            for name in example.given:
                at = 0
                while at < len(rows := example.given[name]):
                    if smaller := self._with(example, example.given | {name: rows[:at] + rows[at + step :]}):
                        example = smaller
                    else:
                        at += step
            step = step // 2 if step > 1 or example.size == size else 1
        return example

    def _with(self, example: Example, given: Fixture, *, same_rows: bool = False) -> Example | None:
        """Try other given rows. They must catch the same mutants, in the same lasting columns."""
        expected = self._output(given, example.expected.columns)
        if expected is None or expected.columns != example.expected.columns:
            return None
        if same_rows and not expected.is_same(example.expected):
            return None
        if (
            self._still_catches(given, expected, example.catches)
            and self._bench.lasting(given, expected) == expected
        ):
            return Example(given, expected, example.catches)
        return None

    def finish(self, example: Example) -> Example | None:
        """Make an example as small as it can be, and try once more, harder, whether it lasts."""
        example = self._fewest_rows(self._fewest_outputs(self._fewest_rows(example)))
        example = self._made_up_texts(self._fewest_inputs(example))
        expected = self._bench.lasting(example.given, example.expected, tries=_FINAL_TRIES)
        if expected is None or len(expected.rows) > _MOST_EXPECTED_ROWS:
            return None
        return Example(example.given, expected, self._caught(example.given, expected, self._mutants))

    def _fewest_outputs(self, example: Example) -> Example:
        """Keep the columns in which a mutant shows, and one that tells the reader which row is which."""
        expected, columns = example.expected, example.expected.columns
        outputs = [self._bench.run(mutant.sql or "", example.given, columns) for mutant in example.catches]
        label = next((column for column in columns if entity_of(column) is not None), columns[0])
        kept = list(columns)
        for column in reversed(columns):
            fewer = [other for other in kept if other != column]
            if column != label and all(o and expected.only(fewer).differs_clearly(o) for o in outputs):
                kept = fewer
        smaller = replace(example, expected=expected.only(kept))
        return smaller if self._still_catches(example.given, smaller.expected, example.catches) else example

    def _fewest_inputs(self, example: Example) -> Example:
        for each in self._subject.inputs:
            for column in reversed(each.used):
                rows = [
                    {c: value for c, value in row.items() if c != column} for row in example.given[each.name]
                ]
                if rows and all(rows):
                    example = (
                        self._with(example, example.given | {each.name: rows}, same_rows=True) or example
                    )
        return example

    def _made_up_texts(self, example: Example) -> Example:
        """Replace real text where any text will do. A name or an address may be personal, though not classified."""
        subject = self._subject
        for each in subject.inputs:
            for column in each.used:
                cell, rows = (each.name, column), example.given[each.name]
                is_kept = (
                    cell in subject.sampler.hidden or column in each.closed or entity_of(column) is not None
                )
                texts = {row.get(column) for row in rows} - {None}
                if (
                    is_kept
                    or not texts
                    or texts & subject.texts
                    or not all(isinstance(t, str) for t in texts)
                ):
                    continue
                made = [
                    row | {column: row[column] and subject.sampler.made_up(each, column, row[column])}
                    for row in rows
                ]
                if all(str(row[column]).startswith(column) for row in made if row[column]):
                    example = self._with(example, example.given | {each.name: made}) or example
        return example
