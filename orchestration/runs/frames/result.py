"""What `orchestration.apply` returns, and what one call hands on to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Generic, Self, TypeVar

from orchestration.errors import UsageError, did_you_mean
from orchestration.runs.applying.result import Applied

Frame = TypeVar("Frame")


@dataclass(frozen=True)
class History:
    """The frames that a call continues from, and how their fields were masked."""

    target: Any
    vault: Any = None
    watermark: Any = None
    masks: dict[str, str] = field(default_factory=dict)


@dataclass
class AppliedFrames(Applied, Generic[Frame]):
    """What `apply` found in a data frame. The frames `accepted`, `quarantined`, `target`, `vault` and `watermark`
    are [attributes too](frames.md#the-result), and no JSON keys."""

    accepted: Frame | None = field(default=None, repr=False, compare=False)
    quarantined: Frame | None = field(default=None, repr=False, compare=False)
    target: Frame | None = field(default=None, repr=False, compare=False)
    vault: Frame | None = field(default=None, repr=False, compare=False)
    watermark: Frame | None = field(default=None, repr=False, compare=False)
    masks: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, applied: Applied, frames: Mapping[str, Frame], masks: dict[str, str], previous: History | None
    ) -> Self:
        """`frames` has each table by name. A blocked call gives its quarantine, and leaves the history as it was."""
        if previous and "target" not in frames:
            fix = "Set `materialization.strategy` to append, merge or scd2, or leave out `previous`."
            raise UsageError("This spec keeps no history to continue.", place="previous", fix=fix)
        if applied.outcome == "blocked":
            return cls(
                **vars(applied), quarantined=frames["quarantined"], **(vars(previous) if previous else {})
            )
        return cls(**vars(applied), **frames, masks=masks)  # type: ignore[arg-type]


def history_in(previous: Any) -> History | None:
    """Read the argument `previous`: an earlier result, its target alone, or its parts by name."""
    names = [item.name for item in fields(History)]
    if isinstance(previous, AppliedFrames):
        previous = {name: getattr(previous, name) for name in names}
    if not isinstance(previous, Mapping):
        return None if previous is None else History(previous)
    for name in previous.keys() - names:
        raise UsageError(f"There is no part '{name}'.", place="previous", fix=did_you_mean(str(name), names))
    if "target" not in previous:
        raise UsageError("It has no `target`.", place="previous", fix="Give the last call's `result.target`.")
    return None if previous["target"] is None else History(**previous)
