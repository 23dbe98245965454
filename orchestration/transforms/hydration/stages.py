"""Which steps to store as tables.

Trino works out a CTE again wherever it is read. Each guard and each exit to quarantine reads its step once
more, so a long transform would pass the server's limit on the stages of a query, which is 150 by default.
"""

from collections.abc import Mapping

from orchestration.transforms.compiler.plan import Plan, given_input

_MOST_SCANS = 24


def worth_storing(plan: Plan, reads: Mapping[str, list[str]], stored: list[str]) -> list[str]:
    """`stored`, and enough others. `reads` names a table as often as each step reads it."""

    def scans(name: str, tables: list[str]) -> int:
        counts = dict.fromkeys([*plan.given, *tables], 1)
        for step in plan.needs([name], tables):
            counts.setdefault(step, sum(counts.get(read, 0) for read in reads.get(step, [])))
        return counts[name]

    def can_store(name: str) -> bool:
        """Only the transform's own tables have an earlier state and a watermark."""
        return all(table.startswith(given_input("")) for table in plan.needs([name]) if table in plan.given)

    for name in plan.steps:
        while (now := scans(name, stored)) > _MOST_SCANS:
            earlier = (step for step in reversed(plan.needs([name], stored)[:-1]) if can_store(step))
            left = {step: scans(name, [*stored, step]) for step in earlier}
            if min(left.values(), default=now) == now:
                break
            stored = [*stored, min(left, key=left.__getitem__)]
    return stored
