"""`weir diff`: the review of what changed between two generations that a user names."""

from dataclasses import dataclass, field

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.choose import open_warehouse
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.errors import UsageError
from orchestration.runs.change_review.results import ChangeReview, TableDiff
from orchestration.runs.change_review.review import review_in

CANDIDATE = "candidate"
PREVIEW = "preview:"
"""What a side starts with if it names a preview."""

Side = int | str


@dataclass(kw_only=True)
class Diff(ChangeReview):
    """What changed between two generations."""

    from_: int | str
    """A generation's number, `candidate` or `preview:NAME`. Its JSON key is `from`."""
    to: int | str
    has_candidate: bool
    """Whether there is a blocked candidate."""
    span: str = field(repr=False)
    """The two sides in words."""


setattr(Diff, "from", property(lambda self: self.from_))


def later_side(named: Side | None, candidate: bool, preview: str | None) -> Side | None:
    """Give the side that `B`, `--candidate` or `--preview` names."""
    if preview is None:
        return CANDIDATE if candidate else named
    if candidate or named is not None:
        raise UsageError("A diff has one later side.", fix="Give one of B, --candidate and --preview.")
    return PREVIEW + preview


def diff_of(workspace: WorkspaceFolder, old: Side | None, new: Side | None, limit: int) -> Diff:
    """Compare the generations that a user names, filling in a side that is left out."""
    if _is_preview(new):
        return _with_preview(workspace, old, str(new), limit)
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
    before, after = (_generation(workspace, warehouse, side) for side in (old, new))
    review = review_in(warehouse, before, after, None, limit, _restored_between(warehouse, old, new))
    span = f"From {_words(old)} to {_words(new)}"
    return Diff(**vars(review), from_=old, to=new, has_candidate=has_candidate, span=span)


def _with_preview(workspace: WorkspaceFolder, old: Side | None, new: str, limit: int) -> Diff:
    """Compare a preview with its own base, unless another side is named."""
    from orchestration.runs.previews.stored import compared_base, find_preview

    warehouse, preview = find_preview(workspace, new.removeprefix(PREVIEW))
    before = compared_base(preview) if old is None else _generation(workspace, warehouse, _side(old))
    review = review_in(warehouse, before, preview.generation, None, limit)
    review.notes[:0] = preview.record.notes
    first = before.number if old is None else _side(old)
    span = f"From {preview.record.base if old is None else _words(first)} to {_words(new)}"
    return Diff(**vars(review), from_=first, to=new, has_candidate=warehouse.blocked() is not None, span=span)


def _restored_between(warehouse: Warehouse, old: Side, new: Side) -> list[int]:
    """List the generations that came from a backup, after the earlier of the two and up to the later."""
    if not (isinstance(old, int) and isinstance(new, int)):
        return []
    numbers = {entry.generation for entry in warehouse.journal.entries() if entry.outcome == "restored"}
    return sorted(number for number in numbers if number and min(old, new) < number <= max(old, new))


def _is_preview(side: Side | None) -> bool:
    return isinstance(side, str) and side.startswith(PREVIEW)


def _side(name: Side) -> Side:
    if name == CANDIDATE or _is_preview(name):
        return name
    if not str(name).isdecimal():
        raise UsageError(
            f"'{name}' is not a generation.",
            fix="Give a number from `weir history`, `candidate`, or `preview:NAME`.",
        )
    return int(name)


def _generation(workspace: WorkspaceFolder, warehouse: Warehouse, side: Side) -> Generation:
    if isinstance(side, int):
        return warehouse.generation(side)
    if side == CANDIDATE:
        return warehouse.require_blocked()
    from orchestration.runs.previews.stored import find_preview

    held_by, preview = find_preview(workspace, side.removeprefix(PREVIEW))
    if held_by.engine is not warehouse.engine:
        cause = f"One side is on {held_by.engine.title}, and the other on {warehouse.engine.title}."
        raise UsageError(cause, fix="Compare the preview with its own base: give --preview alone.")
    return preview.generation


def _words(side: Side) -> str:
    if isinstance(side, int):
        return f"generation {side}"
    return "the blocked candidate" if side == CANDIDATE else f"the preview {side.removeprefix(PREVIEW)}"


def diff(warehouse: Warehouse, old: Generation, new: Generation, limit: int) -> list[TableDiff]:
    """Compare two generations, giving a table's differing rows if there are at most `limit` of them."""
    return review_in(warehouse, old, new, None, limit).models
