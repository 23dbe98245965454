"""Breadth-first search over the field graph, in time linear in the part of it that is reached."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import cache

from orchestration.lineage.edges import ROWS, SUBTYPES, Field

EdgesOf = Callable[[Field], list[tuple[Field, str]]]

_BITS = {subtype: 1 << position for position, subtype in enumerate(SUBTYPES)} | {ROWS: 0}


class FieldSearch:
    """Finds the fields that `step` leads to, a shortest path to each, and the subtypes on all paths to each."""

    def __init__(self, step: EdgesOf, start: Iterable[Field] = ()) -> None:
        self._step = step
        self.via: dict[Field, int] = {}
        """The subtypes, as bits, of each field reached, nearest first. It is visited again when it gains one."""
        self.previous: dict[Field, tuple[Field, str]] = {}
        self.origin: dict[Field, Field] = {}
        self.start(start)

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
