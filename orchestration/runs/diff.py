"""`weir diff`: the review of what changed between two generations that a user names."""

from dataclasses import dataclass

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.choose import open_warehouse
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.errors import UsageError
from orchestration.runs.change_review.results import ChangeReview, TableDiff
from orchestration.runs.change_review.review import review_in

CANDIDATE = "candidate"


@dataclass(kw_only=True)
class Diff(ChangeReview):
    """What changed between two generations."""

    from_: int | str
    """A generation's number, or `candidate`. Its JSON key is `from`."""
    to: int | str
    has_candidate: bool
    """Whether there is a blocked candidate."""


setattr(Diff, "from", property(lambda self: self.from_))


def diff_of(workspace: WorkspaceFolder, old: int | str | None, new: int | str | None, limit: int) -> Diff:
    """Compare the generations that a user names, filling in a side that is left out."""
    warehouse = open_warehouse(workspace)
    ledger, has_candidate = warehouse.require_published().ledger, warehouse.blocked() is not None
    if old is None and (new == CANDIDATE or (has_candidate and not ledger.previous)):
        old, new = ledger.generation, CANDIDATE
    if old is None and not ledger.previous:
        raise UsageError(
            f"Generation {ledger.generation} is the first, so there is none to compare it with.",
            fix="`weir history` lists the generations.",
        )
    old, new = (
        _side(ledger.previous if old is None else old),
        _side(ledger.generation if new is None else new),
    )
    before, after = (
        warehouse.generation(side) if isinstance(side, int) else warehouse.require_blocked()
        for side in (old, new)
    )
    review = review_in(warehouse, before, after, None, limit)
    return Diff(**vars(review), from_=old, to=new, has_candidate=has_candidate)


def _side(name: int | str) -> int | str:
    if name != CANDIDATE and not str(name).isdecimal():
        raise UsageError(
            f"'{name}' is not a generation.", fix="Give a number from `weir history`, or `candidate`."
        )
    return name if name == CANDIDATE else int(name)


def diff(warehouse: Warehouse, old: Generation, new: Generation, limit: int) -> list[TableDiff]:
    """Compare two generations, giving a table's differing rows if there are at most `limit` of them."""
    return review_in(warehouse, old, new, None, limit).models
