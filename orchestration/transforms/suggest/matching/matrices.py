"""Matrices with a row for each input field and a column for each target field."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

Matrix = np.ndarray[Any, np.dtype[Any]]
Evidence = dict[str, Matrix]
T = TypeVar("T")


def each_pair(left: Sequence[T], right: Sequence[T], compare: Callable[[T, T], float]) -> Matrix:
    return np.array([[compare(a, b) for b in right] for a in left], float).reshape(len(left), len(right))


def both(left: Sequence[T], right: Sequence[T], test: Callable[[T], object]) -> Matrix:
    return np.outer([bool(test(each)) for each in left], [bool(test(each)) for each in right])


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row to a length of 1. A row of zeros stays."""
    return matrix / np.maximum(np.linalg.norm(matrix, axis=-1, keepdims=True), 1e-9)


def bag_cosines(left: Sequence[Counter[str]], right: Sequence[Counter[str]]) -> Matrix:
    """Compare counts of terms, as TF-IDF does: a term that many fields have counts for less."""
    spread = Counter(term for bag in (*left, *right) for term in bag)
    on_left = set().union(*left)
    shared = {term: place for place, term in enumerate(sorted(on_left & set().union(*right)))}

    def vectors(bags: Sequence[Counter[str]]) -> Matrix:
        found = np.zeros((len(bags), len(shared)), np.float32)
        for row, bag in zip(found, bags, strict=True):
            rarity = np.log1p((len(left) + len(right)) / np.array([max(spread[term], 2) for term in bag]))
            weights = unit_rows(np.sqrt(np.array(list(bag.values()))) * rarity)
            places = np.array([shared.get(term, -1) for term in bag], int)
            row[places[places >= 0]] = weights[places >= 0]
        return found

    return vectors(left) @ vectors(right).T


def best_of_others(matrix: Matrix, floor: float) -> tuple[Matrix, Matrix]:
    """For each cell: the greatest of the other cells in its column, and that cell's row."""
    padded = np.vstack([matrix, np.full((1, matrix.shape[1]), floor)])
    first, second = np.argsort(-padded, axis=0, kind="stable")[:2]
    rows = np.where(np.arange(len(matrix))[:, None] == first, second, first)
    return np.take_along_axis(padded, rows, 0), rows
