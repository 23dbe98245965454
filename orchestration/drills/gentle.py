"""Gentle drills: the smallest size at which a fault is caught, found by bisection over a short ladder of sizes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

from orchestration.drills import injectors
from orchestration.drills.catalog import (
    DUPLICATED_SHARE,
    LATE_SHARE,
    SCALE_FACTOR,
    UNIT_FACTOR,
    NotApplicable,
)
from orchestration.drills.faults import Fault
from orchestration.drills.mutations import Mutation, has_contract, holds_product, scaled
from orchestration.drills.results import Drill, Smallest
from orchestration.drills.target import DrillTarget
from orchestration.runs.candidate import Candidate
from orchestration.sql import ident

T = TypeVar("T")

_SHARES = (0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
"""Of the keys. The first stands for one key."""
_FACTORS = (1.001, 1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 5, 10, 100, 1000)
_LARGEST_SCALING = 10
_GROUP_SIZES = 8


@dataclass(frozen=True)
class Ladder(Generic[T]):
    """One fault at several sizes, the smallest first."""

    words: str
    """The fault, with `{}` for its size."""
    steps: Sequence[T]
    usual: int
    """The step that the plain drill takes."""
    factors: Sequence[float] = ()
    """Each step's size, where that is a factor."""
    rows: int = 0
    """Otherwise a step's size is the share of so many rows that it touches."""


def ladder_of_fault(name: str, target: DrillTarget) -> Ladder[Fault]:
    """For one of the data drills that have a size."""
    if name == "late_arrival":
        return _of_keys("a loss of {} of rows", target, injectors.late_arrival, _SHARES, LATE_SHARE)
    if name == "duplicated":
        return _of_keys(
            "a repeat of {} of rows", target, injectors.duplicated, (*_SHARES, 1), DUPLICATED_SHARE
        )
    if name == "missing_partition":
        return _of_groups(target)
    faults = {}
    for factor in _FACTORS:
        with suppress(NotApplicable):  # rounding undoes it
            faults[factor] = injectors.unit_changed(target, factor)
    return Ladder("a factor of {}", list(faults.values()), list(faults).index(UNIT_FACTOR), list(faults))


def _of_keys(
    words: str,
    target: DrillTarget,
    inject: Callable[[DrillTarget, float], Fault],
    shares: Sequence[float],
    usual: float,
) -> Ladder[Fault]:
    faults = {share: inject(target, share) for share in shares}
    # In a small table, several shares are the same number of keys.
    distinct = {fault.first: fault for fault in faults.values()}
    return Ladder(
        words, list(distinct.values()), list(distinct).index(faults[usual].first), rows=target.row_count
    )


def _of_groups(target: DrillTarget) -> Ladder[Fault]:
    """Groups of a few sizes, spread evenly from the smallest to the largest."""
    value = f"cast({ident(target.group or '')} as varchar)"
    groups = f"select {value} as weir_value, count(*) as size from {target.rows} where {value} is not null group by 1"
    sizes = target.local.fetch(f"select size, min(weir_value) from ({groups}) group by 1 order by 1")
    last = len(sizes) - 1
    chosen = dict(sizes[round(at * last / (_GROUP_SIZES - 1))] for at in range(_GROUP_SIZES))
    usual = injectors.missing_partition(target).count(target)
    chosen[usual] = target.group_value
    steps = [injectors.missing_partition(target, chosen[size]) for size in sorted(chosen)]
    return Ladder(
        "the loss of a group with {} of rows", steps, sorted(chosen).index(usual), rows=target.row_count
    )


def ladder_of_scaling(baseline: Candidate, mutation: Mutation) -> Ladder[Mutation]:
    model, column = mutation.model, mutation.column
    # A product that the contract's type cannot hold would stop the build, which says nothing of the checks.
    factors = [
        factor
        for factor in _FACTORS
        if factor <= _LARGEST_SCALING
        if factor <= SCALE_FACTOR or not has_contract(model) or holds_product(baseline, model, column, factor)
    ]
    steps = [scaled(baseline, model, column, factor) for factor in factors]
    return Ladder("a factor of {}", steps, factors.index(SCALE_FACTOR), factors)


def find_smallest(ladder: Ladder[T], usual: Drill, attempt: Callable[[T], Drill]) -> Smallest:
    """Find two neighbouring steps of which one passes and one is caught. `usual` is the plain drill's result.

    It takes a larger fault to be caught if a smaller one is, and reports only sizes that it has tried.
    """
    tried, count = {ladder.usual: usual}, len(ladder.steps)
    passes, caught = (-1, ladder.usual) if usual.caught else (ladder.usual, count)
    while caught - passes > 1:
        # Many checks catch every size, or none, so the far end of the ladder comes first.
        step = 0 if passes < 0 else count - 1 if caught == count else (passes + caught) // 2
        tried[step] = attempt(ladder.steps[step])
        passes, caught = (passes, step) if tried[step].caught else (step, caught)

    def size(step: int) -> float | None:
        if step not in tried:
            return None
        return ladder.factors[step] if ladder.factors else tried[step].rows_affected / ladder.rows

    def shown(step: int) -> str:
        value = size(step) or 0
        return f"{value:g}" if ladder.factors else f"{Decimal(f'{value * 100:.2g}'):f}%"

    passed, noticed = tried.get(passes), tried.get(caught)
    outcome = "passes" if passed and passed.changed_outputs else "changes no output"
    if noticed is None:
        summary = f"even {ladder.words.format(shown(passes))} {outcome}"
    elif passed is None:
        summary = f"even {ladder.words.format(shown(caught))} is caught"
    else:
        summary = f"{ladder.words.format(shown(passes))} {outcome}, and {shown(caught)} is caught"
    return Smallest(
        summary,
        "factor" if ladder.factors else "share",
        size(passes),
        size(caught),
        [f"{each['model']}.{each['check']}" for each in noticed.findings] if noticed else [],
        bool(noticed and noticed.blocked),
        passed.changed_outputs if passed else [],
        len(tried) - 1,
    )
