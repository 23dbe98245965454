"""Breadth-first search over the field graph, in time linear in the part of it that is reached."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import cache

from orchestration.lineage.edges import ROWS, SUBTYPES
from orchestration.lineage.graph import Field

Step = Callable[[Field], Iterable[tuple[Field, str]]]

_BITS = {subtype: 1 << position for position, subtype in enumerate(SUBTYPES)} | {ROWS: 0}


class Search:
    """What can be reached, by which shortest path, and by which subtypes over all paths."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self.via: dict[Field, int] = {}
        """A set of subtypes, as bits. A field is visited again only when it gains one: ten times at most."""
        self.previous: dict[Field, tuple[Field, str]] = {}
        self.origin: dict[Field, Field] = {}

    def start(self, fields: Iterable[Field]) -> list[Field]:
        """Search on from these fields. Returns all that is newly reached, nearest first."""
        via, previous, origin = self.via, self.previous, self.origin
        reached = [field for field in dict.fromkeys(fields) if field not in via]
        for field in reached:
            via[field], origin[field] = 0, field
        pending = deque(reached)
        while pending:
            field = pending.popleft()
            for following, subtype in self._step(field):
                bits = via[field] | _BITS[subtype]
                if following not in via:
                    previous[following], origin[following] = (field, subtype), origin[field]
                    reached.append(following)
                elif bits | via[following] == via[following]:
                    continue
                via[following] = via.get(following, 0) | bits
                pending.append(following)
        return reached


@cache
def subtypes(bits: int) -> list[str]:
    return [subtype for subtype in SUBTYPES if bits & _BITS[subtype]]


def with_subtype(bits: int, subtype: str) -> int:
    return bits | _BITS[subtype]
