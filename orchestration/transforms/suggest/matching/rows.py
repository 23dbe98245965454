"""Finds rows that two tables have in common, and which of their fields agree on those rows."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from orchestration.transforms.suggest.matching.matrices import Evidence, Matrix, each_pair, unit_rows
from orchestration.transforms.suggest.matching.profile import Profile, terms_of
from orchestration.transforms.suggest.matching.words import is_placeholder

_FEWEST_ROWS, _MOST_ROWS = 6, 120
_KEYS_TRIED = 4
_BUCKETS = 128


def row_evidence(left: Sequence[Profile], right: Sequence[Profile]) -> Evidence:
    """Pair the rows by the key on which other fields agree most. Row numbers overlap, and fail that test."""
    shared = each_pair(left, right, _as_key)
    found, most = (
        dict.fromkeys(("paired", "agreement", "correlation", "grouping"), np.zeros(shared.shape)),
        0.0,
    )
    for place in np.argsort(-shared, axis=None, kind="stable")[:_KEYS_TRIED]:
        i, j = divmod(int(place), len(right))
        if not shared[i, j]:
            break
        tried = _compared(left, right, *_paired_rows(left[i], right[j]))
        others = np.delete(np.delete(tried["agreement"], i, 0), j, 1)
        best = others.max(0, initial=0)
        if (support := best[best > 0.4].sum()) > most:
            found, most = tried, support
    return found


def twins(side: Sequence[Profile]) -> Matrix:
    """How far each two fields of one table hold the same thing, as `id` and `number`, or `tag1` and `tag2`, do."""
    rows = list(range(min(_MOST_ROWS, *(len(profile.field.values) for profile in side))))
    terms = np.array([_terms(profile, rows) for profile in side])
    stems = [re.sub(r"\d+", "", p.field.name) if not is_placeholder(p.field.name) else None for p in side]
    numbered = each_pair(stems, stems, lambda a, b: a is not None and a == b)
    return np.maximum(terms @ terms.T * (len(rows) >= _FEWEST_ROWS), numbered)


def _as_key(first: Profile, second: Profile) -> float:
    if min(first.uniqueness, second.uniqueness) < 0.6 or not (first.field.values and second.field.values):
        return 0.0
    common = len(first.distinct & second.distinct)
    return 0.0 if common < _FEWEST_ROWS else common * (1 - 0.9 * first.share("number"))


def _paired_rows(first: Profile, second: Profile) -> tuple[list[int], list[int]]:
    here, there = ({key: row for row, key in reversed([*enumerate(p.keys)]) if key} for p in (first, second))
    keys = sorted(here.keys() & there.keys(), key=lambda key: zlib.crc32(key.encode()))[:_MOST_ROWS]
    return [here[key] for key in keys], [there[key] for key in keys]


def _compared(
    left: Sequence[Profile], right: Sequence[Profile], here: list[int], there: list[int]
) -> Evidence:
    sides = ((left, here), (right, there))
    terms = [np.array([_terms(profile, rows) for profile in side]) for side, rows in sides]
    ranks = [np.array([_ranks(profile, rows) for profile in side]) for side, rows in sides]
    groups = [np.array([_groups(profile, rows) for profile in side]) for side, rows in sides]
    paired = np.outer(terms[0].any(1), terms[1].any(1))
    chance = 1 / np.sqrt(len(here))
    return {
        "paired": paired * 1.0,
        "grouping": np.maximum(groups[0] @ groups[1].T - chance, 0),
        "agreement": np.maximum(terms[0] @ terms[1].T, 0),
        "correlation": np.maximum(ranks[0] @ ranks[1].T - chance, 0) ** 2 / (1 - chance) ** 2,
    }


def _terms(profile: Profile, rows: list[int]) -> Matrix:
    """The terms of each row less their mean, so that two fields which agree only by chance score 0."""
    found = np.zeros((len(rows), _BUCKETS), np.float32)
    for vector, row in zip(found, rows, strict=True):
        text, key = profile.rows[row] or "", profile.keys[row]
        terms = [key] if key and profile.share("number") > 0.5 else terms_of(text[:120])
        vector[[zlib.crc32(term.encode()) % _BUCKETS for term in terms]] = 1
    found, filled = unit_rows(found), found.any(1)
    found[filled] -= found[filled].sum(0) / max(filled.sum(), 1)
    return unit_rows(found.round(4).ravel())


def _groups(profile: Profile, rows: list[int]) -> Matrix:
    """Which rows have the same value. It is kept when the values are translated or coded."""
    _, codes = np.unique([profile.keys[row] or "" for row in rows], return_inverse=True)
    filled = np.array([profile.keys[row] is not None for row in rows])
    same = (np.equal.outer(codes, codes) & filled)[np.triu_indices(len(rows), 1)].astype(np.float32)
    return unit_rows(same - same.mean())


def _ranks(profile: Profile, rows: list[int]) -> Matrix:
    numbers, found = profile.row_numbers[rows], np.zeros(len(rows))
    if (known := ~np.isnan(numbers)).any():
        ranks = np.searchsorted(np.sort(numbers[known]), numbers[known])
        found[known] = ranks - ranks.mean()
    return unit_rows(found)
