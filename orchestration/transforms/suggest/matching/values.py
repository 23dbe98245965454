"""What the sample values of two tables' fields say about each pair of them."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from orchestration.transforms.suggest.matching.embedding import Encoder
from orchestration.transforms.suggest.matching.matrices import (
    Evidence,
    Matrix,
    bag_cosines,
    both,
    each_pair,
    unit_rows,
)
from orchestration.transforms.suggest.matching.profile import TRAITS, Profile

_EMBEDDED_VALUES = 12
_QUANTILES = np.linspace(0.02, 0.98, 25)


def value_evidence(left: Sequence[Profile], right: Sequence[Profile], encoder: Encoder | None) -> Evidence:
    """Most of it is 0 for a pair in which one has no values, as a schema's field has none."""
    found = _overlaps(left, right) | _likenesses(left, right) | _distributions(left, right)
    if encoder:
        found |= _meanings(left, right, encoder)
    counts = [np.array([len(profile.sample) for profile in side]) for side in (left, right)]
    fewest = np.minimum.outer(*counts)
    found = {name: matrix * (fewest > 0) for name, matrix in found.items()}
    places = [np.linspace(0, 1, len(side)) for side in (left, right)]
    found["apart"] = abs(np.subtract.outer(*places)) * (fewest > 0)
    found["empty"] = 1.0 - both(left, right, lambda profile: profile.sample or not profile.rows)
    return found | _kinds(left, right) | {"has_values": (fewest > 0) * 1.0, "values": np.log1p(fewest) / 6}


def _kinds(left: Sequence[Profile], right: Sequence[Profile]) -> Evidence:
    def shares(*kinds: str) -> list[Matrix]:
        return [np.array([profile.share(*kinds) for profile in side]) for side in (left, right)]

    first, second = (np.array([profile.kinds for profile in side]) for side in (left, right))
    known = np.outer(first.any(1), second.any(1))
    found = {"same_kind": np.minimum(first[:, None], second[None]).sum(2), "known_kinds": known * 1.0}
    groups = {
        "numbers": ("number", "measure"),
        "dates": ("date", "clock"),
        "addresses": ("url", "email"),
        "booleans": ("boolean",),
        "words": ("phrase", "prose"),
        "prose": ("prose",),
    }
    for name, kinds in groups.items():
        found[f"both_{name}"] = np.minimum.outer(*shares(*kinds))
        found[f"one_{name}"] = abs(np.subtract.outer(*shares(*kinds))) * known
    return found


def _overlaps(left: Sequence[Profile], right: Sequence[Profile]) -> Evidence:
    """Small numbers are shared by chance, so what numbers share is kept apart from what texts do."""
    common = each_pair(left, right, lambda a, b: len(a.parts & b.parts))
    sizes = [np.array([max(len(profile.parts), 1) for profile in side]) for side in (left, right)]
    is_small = np.maximum.outer(*([_is_of_small_numbers(p) for p in side] for side in (left, right)))
    of_fewer, of_more = common / np.minimum.outer(*sizes), common / np.maximum.outer(*sizes)
    return {
        "shared": np.sqrt(of_fewer) * ~is_small,
        "shared_both_ways": np.sqrt(of_more) * ~is_small,
        "shared_count": np.log1p(common) / 5 * ~is_small,
        "shared_numbers": of_more * is_small,
    }


def _is_of_small_numbers(profile: Profile) -> bool:
    is_small = len(profile.numbers) > 0 and abs(np.median(profile.numbers)) < 10_000
    return bool(is_small and profile.share("number", "boolean") > 0.5)


def _likenesses(left: Sequence[Profile], right: Sequence[Profile]) -> Evidence:
    def compared(measure: Sequence[float], other: Sequence[float]) -> tuple[Matrix, Matrix]:
        return np.minimum.outer(measure, other), abs(np.subtract.outer(measure, other))

    found = {
        name: bag_cosines(*([getattr(profile, name) for profile in side] for side in (left, right)))
        for name in ("terms", "trigrams", "characters", "shapes")
    }
    found["scripts"] = each_pair(left, right, lambda a, b: _shared_share(a.scripts, b.scripts))
    measures: dict[str, Callable[..., float]] = {
        "length": lambda p: p.length / 3,
        "uniqueness": lambda p: p.uniqueness,
        "variety": lambda p: math.log1p(len(set(p.sample))) / 5,
        **{name: lambda p, at=at: p.traits[at] for at, name in enumerate(TRAITS)},
    }
    for name, measure in measures.items():
        found[f"both_{name}"], found[f"one_{name}"] = compared([*map(measure, left)], [*map(measure, right)])
    return found


def _shared_share(first: Counter[str], second: Counter[str]) -> float:
    one, other = first.total(), second.total()
    return sum(min(first[key] / one, second[key] / other) for key in first.keys() & second.keys())


def _distributions(left: Sequence[Profile], right: Sequence[Profile]) -> Evidence:
    def quantiles(profile: Profile) -> Matrix:
        numbers = profile.numbers[profile.numbers != 0] if profile.numbers.any() else np.zeros(1)
        return np.quantile(numbers, _QUANTILES, method="nearest")

    first, second = (np.array([*map(quantiles, side)]) for side in (left, right))
    sized = both(left, right, lambda profile: len(profile.numbers))
    apart = abs(first[:, None] - second[None]).mean(2)
    spread = np.add.outer(first.std(1), second.std(1))
    magnitudes = abs(np.arcsinh(first)[:, None] - np.arcsinh(second)[None]).mean(2)
    return {
        "both_sized": sized * 1.0,
        "distribution": np.exp(-apart / (spread + 1e-9)) * sized,
        "magnitude": np.exp(-magnitudes / 2) * sized,
    }


def _meanings(left: Sequence[Profile], right: Sequence[Profile], encoder: Encoder) -> Evidence:
    """Compare the mean embeddings of the values, as they are and less what all of a table's have in common."""

    def texts(profile: Profile) -> list[str]:
        is_worded = profile.share("phrase", "prose", "measure") > 0.3
        return list(dict.fromkeys(profile.sample))[:_EMBEDDED_VALUES] if is_worded else []

    def means(side: Sequence[Profile]) -> Matrix:
        own = [texts(profile) if is_needed else [] for profile in side]
        vectors = encoder.encode([text for each in own for text in each])
        return unit_rows(
            np.array([each.sum(0) for each in np.split(vectors, np.cumsum([*map(len, own)])[:-1])])
        )

    is_needed = all(any(map(texts, side)) for side in (left, right))
    first, second = means(left), means(right)
    both = np.vstack([first, second])
    centre = both.sum(0) / (both.any(1).sum() + 2)
    own = [unit_rows(side - centre) * side.any(1, keepdims=True) for side in (first, second)]
    return {
        "both_embedded": np.outer(first.any(1), second.any(1)) * 1.0,
        "value_meaning": first @ second.T,
        "own_value_meaning": own[0] @ own[1].T,
    }
