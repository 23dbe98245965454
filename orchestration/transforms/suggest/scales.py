"""Decides how an input field's numbers are rescaled for a target field, and whether they then keep to its limits."""

from dataclasses import dataclass

import numpy as np

from orchestration.sql.type_names import is_integer
from orchestration.transforms.library.units import UNITS, Unit
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching.matrices import Matrix
from orchestration.transforms.suggest.matching.profile import Profile
from orchestration.transforms.suggest.matching.words import meanings_in

PERCENT, FRACTION = (next(unit for unit in UNITS if unit.symbol == symbol) for symbol in ("%", "ratio"))
_SHARES = {"humidity", "percent", "battery"}


@dataclass(frozen=True)
class Rescaling:
    have: Unit
    want: Unit
    guessed: bool = False

    def of(self, numbers: Matrix) -> Matrix:
        factor, shift = self.have.factor, self.have.zero - self.want.zero
        return (numbers * float(factor) + float(shift)) / float(self.want.factor)


def rescaling(source: Profile, target: Profile) -> Rescaling | None:
    """By the units that both state, or between percent and a fraction where the values show which is which."""
    have, want = source.unit, target.unit
    positive = source.numbers[source.numbers > 0]
    middle = np.median(positive) if len(positive) else 0  # A code such as 999 does not move it.
    is_limited = target.field.limits[1] == 1 and not is_integer(target.field.type)
    if is_limited or want == FRACTION or (not want and _shows_fractions(source, target)):
        if have == PERCENT or (not have and 1 < middle <= 100):
            is_stated = have == PERCENT and (is_limited or want == FRACTION)
            return Rescaling(PERCENT, FRACTION, guessed=not (is_stated and middle > 1))
    elif want == PERCENT and not have and _are_fractions(source.numbers):
        return Rescaling(FRACTION, PERCENT, guessed=True)
    return Rescaling(have, want) if have and want and have.dimension == want.dimension else None


def _are_fractions(numbers: Matrix) -> bool:
    return bool((numbers % 1).any() and numbers.min() >= 0 and numbers.max() <= 1)


def _shows_fractions(source: Profile, target: Profile) -> bool:
    """Example rows have no limits, and rain of 0.5 is no fraction. So a unit or a name must speak of a share."""
    is_share = source.unit == PERCENT or bool(_SHARES & meanings_in(target.field.path[-1]))
    return is_share and _are_fractions(target.numbers)


def share_outside(numbers: Matrix, target: Field) -> float:
    """The share of some numbers that the target's limits would refuse."""
    low, high = target.limits
    is_outside = (numbers < (-np.inf if low is None else low)) | (
        numbers > (np.inf if high is None else high)
    )
    return float(is_outside.mean()) if len(numbers) else 0.0
