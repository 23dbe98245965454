"""Pairs the values of an input field with those that a target field accepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from orchestration.transforms.suggest.matching.embedding import Encoder
from orchestration.transforms.suggest.matching.matrices import each_pair
from orchestration.transforms.suggest.matching.profile import FALSE, TRUE, YES_AND_NO, key_of
from orchestration.transforms.suggest.matching.words import folded, likeness, spaced, words_of

MOST_VALUES = 50
_LEAST_LIKENESS, _LEAST_LEAD = 0.6, 0.1


@dataclass(frozen=True)
class ValueMap:
    pairs: dict[str, Any]
    """Only the values that change."""
    guessed: bool
    """Some pair is more than another spelling."""
    left_over: int


def value_map(values: Sequence[str], options: Sequence[Any], encoder: Encoder | None) -> ValueMap:
    """A value goes to the option that is clearly most like it. With no such option, it is left over."""
    options = [option for option in options if option is not None]
    spelt = {key_of(str(option)): option for option in options}
    by_truth = {truth: option for option in options if (truth := _truth(str(option))) is not None}
    are_initials = {key_of(value) for value in values} in YES_AND_NO
    pairs, unknown = {}, []
    for value in values:
        if key_of(value) in spelt:
            pairs[value] = spelt[key_of(value)]
        elif len(by_truth) == len(options) == 2 and (are_initials or _truth(value) is not None):
            pairs[value] = by_truth[_truth(value) is not False]
        else:
            unknown.append(value)
    guesses = _guesses(unknown, [each for each in options if isinstance(each, str)], encoder)
    changed = {value: option for value, option in (pairs | guesses).items() if value != as_written(option)}
    return ValueMap(changed, bool(guesses), len(unknown) - len(guesses))


def as_written(value: Any) -> str:
    """Return a value as DuckDB casts it to text."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _truth(text: str) -> bool | None:
    text = folded(text).strip()
    return True if text in TRUE or text == "1" else False if text in FALSE or text == "0" else None


def _guesses(values: list[str], options: list[str], encoder: Encoder | None) -> dict[str, str]:
    values = [value for value in values if any(map(str.isalpha, value))]
    if not (values and options):
        return {}
    alike = each_pair(values, options, _likeness)
    if encoder:
        near = encoder.encode([*map(spaced, values)]) @ encoder.encode([*map(spaced, options)]).T
        alike = np.maximum(
            alike, near * np.array([[len(value) > 2 or not value.isascii()] for value in values])
        )
    found = {}
    for value, row in zip(values, alike, strict=True):
        best, second = sorted([*row, 0], reverse=True)[:2]
        if best >= _LEAST_LIKENESS and best - second >= _LEAST_LEAD:
            found[value] = options[int(row.argmax())]
    return found


def _likeness(value: str, option: str) -> float:
    """`H` and `hot` are like `hotWater`, and `not hot` is not."""
    own, others = words_of(value), words_of(option)
    if not (own and others):
        return 0.0
    if key_of(value) in (key_of(option)[:1], "".join(word.text[0] for word in others)):
        return 0.7
    found = min(max(likeness(word, other) for other in others) for word in own)
    return found * (1 - 0.02 * abs(len(others) - len(own)))
