"""Walks and orders graphs of names, each given as `{name: [the names that it points to]}`."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from orchestration.errors import WeirError, did_you_mean

Graph = Mapping[str, Sequence[str]]


def invert(graph: Graph) -> dict[str, list[str]]:
    """Reverse every edge, so that parents by child become children by parent."""
    inverted: dict[str, list[str]] = {name: [] for name in graph}
    for name, targets in graph.items():
        for target in targets:
            inverted[target].append(name)
    return inverted


def walk(graph: Graph | Callable[[str], Iterable[str]], start: Iterable[str]) -> list[str]:
    """List the start and all that it leads to, breadth first, each name once.

    `graph` may be a function from a name to the names that it points to. It is called once for each name reached.
    """
    targets_of = graph if callable(graph) else graph.__getitem__
    found = list(dict.fromkeys(start))
    seen = set(found)
    for name in found:  # it grows meanwhile
        for target in targets_of(name):
            if target not in seen:
                seen.add(target)
                found.append(target)
    return found


def reach(graph: Graph | Callable[[str], Iterable[str]], start: Iterable[str]) -> set[str]:
    """Give the names that `walk` lists, as a set."""
    return set(walk(graph, start))


def order(parents: Graph) -> tuple[list[str], list[str]]:
    """Sort the names, parents first and then by name. Returns those that can be sorted, and any cycle."""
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
    """Sort every name after its parents. Unknown parents are ignored, and a cycle comes last."""
    return list(dict.fromkeys([*order(restrict(parents, parents))[0], *parents]))


def depths(parents: Graph) -> dict[str, int]:
    """Give each name the length of the longest path that leads to it. An edge that closes a cycle is ignored."""
    others = {name: [parent for parent in found if parent != name] for name, found in parents.items()}
    depth: dict[str, int] = {}
    for name in parents_first(others):
        depth[name] = max((depth[parent] + 1 for parent in others[name] if parent in depth), default=0)
    return depth


def edges(parents: Graph) -> list[tuple[str, str]]:
    return [(parent, name) for name, its_parents in parents.items() for parent in its_parents]


def restrict(graph: Graph, names: Iterable[str]) -> dict[str, list[str]]:
    kept = set(names)
    return {name: [t for t in targets if t in kept] for name, targets in graph.items() if name in kept}


@dataclass
class OrderAudit:
    violations: list[tuple[str, str]]
    """Edges whose reader comes too early, or whose parent is left out."""
    affected: list[str]


def audit(parents: Graph, kept_order: Sequence[str]) -> OrderAudit:
    """Find what a hand-kept build order gets wrong among the models that it names."""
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
    return OrderAudit(violations, [name for name in parents if name in affected and name in position])
