"""Graphs of names, each given as `{name: [the names that it points to]}`."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from orchestration.errors import WeirError, did_you_mean

Graph = Mapping[str, Sequence[str]]


def invert(graph: Graph) -> dict[str, list[str]]:
    inverted: dict[str, list[str]] = {name: [] for name in graph}
    for name, targets in graph.items():
        for target in targets:
            inverted[target].append(name)
    return inverted


def reach(graph: Graph, start: Iterable[str]) -> set[str]:
    """The start, and everything that it leads to."""
    found = set(start)
    pending = list(found)
    while pending:
        for name in graph[pending.pop()]:
            if name not in found:
                found.add(name)
                pending.append(name)
    return found


def order(parents: Graph) -> tuple[list[str], list[str]]:
    """The names that can be ordered, parents first and then by name; and a cycle, if one stops the rest."""
    sorter = TopologicalSorter(parents)
    cycle: list[str] = []
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1]
    ordered: list[str] = []
    ready = sorted(sorter.get_ready())
    while ready:
        ordered.append(heapq.heappop(ready))
        sorter.done(ordered[-1])
        for name in sorter.get_ready():
            heapq.heappush(ready, name)
    return ordered, cycle


def parents_first(parents: Graph) -> list[str]:
    """Every name, in order as far as there is one. Unknown parents are ignored, and a cycle comes last."""
    return list(dict.fromkeys([*order(restrict(parents, parents))[0], *parents]))


def edges(parents: Graph) -> list[tuple[str, str]]:
    return [(parent, name) for name, its_parents in parents.items() for parent in its_parents]


def restrict(graph: Graph, names: Iterable[str]) -> dict[str, list[str]]:
    kept = set(names)
    return {name: [t for t in targets if t in kept] for name, targets in graph.items() if name in kept}


@dataclass
class Audit:
    violations: list[tuple[str, str]]
    """Edges whose reader comes too early, or whose parent is left out."""
    affected: list[str]


def audit(parents: Graph, kept_order: Sequence[str]) -> Audit:
    """What a hand-kept order gets wrong among the models that it names."""
    for name, count in Counter(kept_order).items():
        if name not in parents:
            raise WeirError(f"There is no model '{name}'.", place="--order", fix=did_you_mean(name, parents))
        if count > 1:
            raise WeirError(f"'{name}' is named {count} times.", place="--order", fix="Name each model once.")
    position = {name: index for index, name in enumerate(kept_order)}
    violations = [
        (parent, reader)
        for parent, reader in edges(parents)
        if reader in position and position.get(parent, len(position)) > position[reader]
    ]
    affected = reach(invert(parents), {reader for _, reader in violations})
    return Audit(violations, [name for name in parents if name in affected and name in position])
