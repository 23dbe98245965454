"""How well each input field meets what a target field declares: its unit, its limits, and that it is required.

Few of the fitted pairs declare any of these, so each has a fixed weight in log-odds, and no network learns it.
"""

from collections.abc import Sequence

import numpy as np

from orchestration.sql.type_names import TEXT, kind
from orchestration.transforms.suggest.matching.matrices import Matrix, each_pair
from orchestration.transforms.suggest.matching.profile import TRAITS, Profile
from orchestration.transforms.suggest.matching.words import meanings_in, words_of
from orchestration.transforms.suggest.scales import rescaling, share_outside
from orchestration.transforms.suggest.units import QUANTITIES

WEIGHTS = {
    "same_dimension": 2.0,
    "other_dimension": -2.0,
    "outside_limits": -2.0,
    "fills_limits": 1.5,
    "unix_time": 3.0,
    "only_time": 3.0,
    "first_key": 3.5,
    "required": 0.5,
    "constant": -6.0,
    "measure_as_text": -1.5,
}
_NARROW = {"temperature", "speed", "pressure", "flow", "energy", "power", "volume", "mass"}
"""A table has few quantities of each of these dimensions, and may have many lengths, times and shares."""


def demand_evidence(left: Sequence[Profile], right: Sequence[Profile]) -> dict[str, Matrix]:
    have, want = ([_dimension(profile) for profile in side] for side in (left, right))
    stated = [np.array([profile.unit is not None for profile in side]) for side in (left, right)]
    same = each_pair(have, want, lambda a, b: bool(a) and a == b)
    narrow = np.array([1.0 if each in _NARROW else 0.4 for each in want])
    is_unix = np.array([_is_unix_time(profile) for profile in left])
    is_time = is_unix | np.array([profile.share("date") > 0.9 for profile in left])
    takes_time = np.array([kind(profile.field.type) in ("date", "timestamp") for profile in right])
    required = np.array([profile.field.required for profile in right])
    needs_time = takes_time & required
    in_units = same * np.outer(*stated)
    is_sole = in_units * np.outer(in_units.sum(1) == 1, in_units.sum(0) == 1)
    key = next((profile for profile in left if _is_key(profile)), None)
    takes_text = [profile.field.type == TEXT and not profile.field.values for profile in right]
    return {
        "same_dimension": (same * np.logical_or.outer(*stated) + is_sole) * narrow,
        "other_dimension": (1 - same) * np.outer(*stated),
        "outside_limits": each_pair(left, right, lambda a, b: _outside(a, b) > 0.5),
        "fills_limits": each_pair(left, right, _fills_limits),
        "unix_time": np.outer(is_unix, takes_time) * 1.0,
        "only_time": np.outer(is_time, needs_time) * float(is_time.sum() == needs_time.sum() == 1),
        "required": np.outer(np.ones(len(left)), required),
        "first_key": each_pair(left, right, lambda a, b: a is key and _needs_key(b)),
        "constant": np.outer(np.ones(len(left)), [len(each.field.options) == 1 for each in right]),
        "measure_as_text": np.outer([*map(_is_measure, left)], takes_text) * 1.0,
    }


def _is_measure(profile: Profile) -> bool:
    return profile.share("number") > 0.9 and bool(profile.unit or (profile.numbers % 1).any())


def _is_key(profile: Profile) -> bool:
    """Whether each row has a code of its own, or a whole number under a name that says it is one."""
    if profile.uniqueness < 1 or len(profile.texts) < max(len(profile.rows), 2):
        return False
    is_named = bool({"id", "code", "number", "serial"} & meanings_in(profile.field.path[-1]))
    return profile.share("code") > 0.9 or (is_named and bool(profile.traits[TRAITS.index("serial")]))


def _needs_key(profile: Profile) -> bool:
    return profile.field.required and [word.meanings[:1] for word in words_of(profile.field.name)] == [
        ("id",)
    ]


def _dimension(profile: Profile) -> str | None:
    """That of its unit, or the one that its name has a word for, as `windSpeed` does."""
    if profile.unit or profile.share("number", "measure") < 0.5:
        return profile.unit.dimension if profile.unit else None
    meanings = meanings_in(profile.field.path[-1])
    return next((dimension for dimension, word in QUANTITIES.items() if word in meanings), None)


def _is_unix_time(profile: Profile) -> bool:
    """In seconds or milliseconds, from 2001 to 2039."""
    numbers = profile.numbers
    return len(numbers) > 0 and any(scale < numbers[0] <= numbers[-1] < 2.2 * scale for scale in (1e9, 1e12))


def _outside(source: Profile, target: Profile) -> float:
    if target.field.limits == (None, None):
        return 0.0
    found = rescaling(source, target)
    return share_outside(found.of(source.numbers) if found else source.numbers, target.field)


def _fills_limits(source: Profile, target: Profile) -> bool:
    """Whether its values reach over most of the range, and no further, as bearings do from 0 to 360."""
    low, high = target.field.limits
    if low is None or high is None or not len(source.numbers) or share_outside(source.numbers, target.field):
        return False
    return bool(np.ptp(source.numbers) > 0.6 * (high - low) and len(source.distinct) > 2)
