"""The values of a replayed template, each with its taint."""

from collections.abc import Iterable, Iterator, Mapping, MappingView
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from jinja2.utils import Namespace

from orchestration.project.jinja.rendered import CLEAN, Shape, Span, Taint
from orchestration.project.jinja.tape import NotReplayable


class Value(NamedTuple):
    raw: Any
    taint: Taint = CLEAN
    """Of the value as a whole."""
    spans: tuple[Span, ...] = ()
    """Of a string's parts, for as long as they can be told apart."""

    def tainted(self, taint: Taint) -> "Value":
        return self._replace(taint=self.taint | taint) if taint else self


class Text:
    """Text as it is written, with its spans."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._spans: list[Span] = []
        self.length = 0

    def write(self, text: str, taint: Taint = CLEAN, spans: Iterable[Span] = ()) -> None:
        start = self.length
        self._pieces.append(text)
        self._spans += (span.shifted(start) for span in spans)
        self.length += len(text)
        if taint:
            edged = Taint(taint.values, taint.choices, taint.shape | Shape.ANY_EDGES)
            self._spans.append(Span(start, self.length, edged, is_value=True))

    def mark_from(self, start: int, taint: Taint) -> None:
        if taint:
            self._spans.append(Span(start, self.length, taint))

    def since(self, start: int) -> str:
        found, length = [], self.length
        for piece in reversed(self._pieces):
            if length <= start:
                break
            found.append(piece)
            length -= len(piece)
        return "".join(reversed(found))

    def value(self) -> Value:
        return Value("".join(self._pieces), CLEAN, tuple(self._spans))


class Heap:
    """The lists, dictionaries and namespaces that the replay has made, and what has tainted each since.

    Only these may be changed. Any other may be dbt's, such as a variable's list, and dbt has changed it once already.
    """

    def __init__(self) -> None:
        self._own: dict[int, Any] = {}
        self._others: dict[int, Any] = {}
        """Those of dbt's that a branch might have changed, had it been taken."""
        self._taints: dict[int, Taint] = {}

    def own(self, made: Any) -> Any:
        self._own[id(made)] = made
        return made

    def change(self, holder: Any, through: Taint, by: Taint) -> None:
        """Note a change to `holder`. `through` is what chose it, and so what chose to leave the others alone."""
        if id(holder) not in self._own:
            raise NotReplayable("it changes an object of dbt's")
        for key in self._own if through else ():
            self._taints[key] = self._taints.get(key, CLEAN) | through.choosing()
        if by:
            self._taints[id(holder)] = self._taints.get(id(holder), CLEAN) | by

    def may_have_changed(self, raw: Any, taint: Taint) -> None:
        raw = getattr(raw, "__self__", raw)
        if isinstance(raw, list | dict | set):
            self._others[id(raw)] = raw
        for key in self._within(raw, set()):
            self._taints[key] = self._taints.get(key, CLEAN) | taint

    def taint_of(self, *values: Value) -> Taint:
        """Join all that these values depend on."""
        taints = [value.taint for value in values]
        for span in (span for value in values for span in value.spans):
            taints.append(Taint(span.taint.values, span.taint.choices, span.taint.shape & ~Shape.ANY_EDGES))
        for value in values if self._taints else ():
            taints += (self._taints.get(key, CLEAN) for key in self._within(value.raw, set()))
        return reduce(or_, taints, CLEAN)

    def _within(self, raw: Any, seen: set[int]) -> Iterator[int]:
        """Yield the ids of the objects in a value that may have been changed."""
        if isinstance(raw, str) or id(raw) in seen:
            return
        seen.add(id(raw))
        if id(raw) in self._own or id(raw) in self._others:
            yield id(raw)
        elif not isinstance(raw, tuple | MappingView):
            return
        held = raw._Namespace__attrs if isinstance(raw, Namespace) else raw
        for part in (
            held.values() if isinstance(held, Mapping) else held if isinstance(held, Iterable) else ()
        ):
            yield from self._within(part, seen)
