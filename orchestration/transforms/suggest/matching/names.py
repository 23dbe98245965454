"""What the names and descriptions of two tables' fields say about each pair of them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from anyascii import anyascii
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching.embedding import Encoder
from orchestration.transforms.suggest.matching.matrices import Evidence, Matrix, both, each_pair
from orchestration.transforms.suggest.matching.words import (
    Word,
    is_placeholder,
    likeness,
    spaced,
    spelling_likeness,
    words_of,
)
from orchestration.transforms.suggest.units import QUANTITIES, split_unit

_OPPOSITES = (
    {"minimum", "maximum"},
    {"start", "end"},
    {"latitude", "longitude"},
    {"first name", "last name"},
    {"birth", "death"},
    {"created", "updated"},
    {"firmware", "hardware", "software"},
    {"width", "height", "depth"},
    {"speed", "direction"},
)
_GENERAL = {"count", "number", "name", "value", "text"}
"""Words that a name often leaves out: `likes` is `like_count`, and `city` is `city_name`."""
_UNIT = re.compile("[cfklmv]|mm|cm|km|kg|lbs?|mph|kmh|kph|lph|hpa|mbar|kwh|dbm|pct|mins|secs?|ms|usd|eur")
_BOILERPLATE = re.compile(r"^(Geo)?(Property|Relationship)\.|(Model|Units|Enum):\s*'[^']*'\.?|\(?https?:\S+")


def gist(description: str) -> str:
    """Return a description's first sentence, without the labels that Smart Data Models put in it."""
    return _BOILERPLATE.sub("", description).strip(" .").partition(". ")[0][:200]


class _Name:
    def __init__(self, field: Field, name: str, *, glossed: bool) -> None:
        self.is_placeholder = is_placeholder(name) and not gist(field.description)
        leaf = gist(field.description) if is_placeholder(name) else ""
        self.leaf = spaced(leaf or name)
        self.in_full = anyascii(spaced(leaf or field.path[-1])).lower().replace(" ", "")
        self.text = " ".join([*map(spaced, field.path[:-1]), self.leaf])
        self.letters = anyascii(self.leaf).lower().replace(" ", "")
        own, above = words_of(self.leaf), [word for part in field.path[:-1] for word in words_of(part)]
        self.words = [word if glossed else Word(word.text) for word in (*above, *own)]
        self.weights = np.array([0.5] * len(above) + [1.0] * len(own))
        if len(own) > 1 and _UNIT.fullmatch(own[-1].text):
            self.weights[-1] = 0.2
            own = own[:-1]
        self.last = own[-1:]
        self.initials = "".join(word[0] for word in self.leaf.split()) if " " in self.leaf else None
        self.meanings = {word.meanings[0] for word in self.words if word.meanings}
        self.english = " ".join(w.meanings[0] if w.meanings else w.text for w in self.words)
        self.digits = {word.text for word in own if word.text.isdigit()}
        self.gist = gist(field.description)
        self.described = words_of(self.gist)[:20]


def _without_unit(name: str) -> str:
    """A unit would pull a name's embedding away from its meaning. Where little else is left, it gives the meaning."""
    rest, unit = split_unit(name)
    if unit is None or (unit.dimension in ("time", "ratio") and name.lower().endswith(unit.names)):
        return spaced(name)
    return QUANTITIES.get(unit.dimension, name) if is_placeholder(rest) else spaced(rest)


def _names(fields: Sequence[Field], glossed: bool) -> list[_Name]:
    """A word that many of a table's names have, such as a prefix, counts for less in each."""
    bare = [(*field.path[:-1], _without_unit(field.path[-1])) for field in fields]
    uses = Counter(bare)
    names = [
        _Name(field, path[-1] if uses[path] == 1 else field.path[-1], glossed=glossed)
        for field, path in zip(fields, bare, strict=True)
    ]
    counts = Counter(text for name in names for text in {word.text for word in name.words})
    for name in names:
        is_general = np.array([not _GENERAL.isdisjoint(word.meanings[:1]) for word in name.words])
        name.weights *= np.array([counts[word.text] for word in name.words]) ** -0.5 * (1 - 0.65 * is_general)
    return names


def name_evidence(
    inputs: Sequence[Field], targets: Sequence[Field], encoder: Encoder | None, *, glossed: bool = True
) -> Evidence:
    """Without `glossed`, names are read as if the glossary had none of their words."""
    left, right = _names(inputs, glossed), _names(targets, glossed)
    found = {
        "same_name": each_pair(left, right, lambda a, b: a.letters == b.letters or a.in_full == b.in_full),
        "spelling": cdist(
            *([n.letters for n in side] for side in (left, right)), scorer=Indel.normalized_similarity
        ),
        "initials": each_pair(left, right, lambda a, b: a.initials == b.letters or b.initials == a.letters),
        "other_digits": each_pair(
            left, right, lambda a, b: bool(a.digits and b.digits) and a.digits != b.digits
        ),
        "last_word": each_pair(left, right, lambda a, b: max(map(likeness, a.last, b.last), default=0)),
        "opposites": each_pair(left, right, _are_opposites),
    }
    known = [np.array([_known_share(name) for name in side]) for side in (left, right)]
    found["known_words"] = np.minimum.outer(*known)
    found |= _covered("spelt", left, right, _by(lambda a, b: spelling_likeness(a.text, b.text)))
    found |= _covered("words", left, right, _by(likeness))
    described = each_pair(left, right, lambda a, b: max(_in_description(a, b), _in_description(b, a)))
    found["words_most"] = np.maximum(found["words_most"], 0.7 * described)
    found["words_least"] = np.maximum(found["words_least"], 0.4 * described)
    if encoder:
        found |= _meanings(left, right, encoder)
    named = both(left, right, lambda name: not name.is_placeholder)
    return {key: matrix * named for key, matrix in found.items()} | {
        "named": named * 1.0,
        "described": described,
    }


def _known_share(name: _Name) -> float:
    return float(np.mean([bool(word.meanings) for word in name.words] or [False]))


def _are_opposites(first: _Name, second: _Name) -> bool:
    one, other = first.meanings - second.meanings, second.meanings - first.meanings
    return any(group & one and group & other for group in _OPPOSITES)


def _in_description(name: _Name, other: _Name) -> float:
    if not (other.described and name.words):
        return 0.0
    best = np.array([max(likeness(word, each) for each in other.described) for word in name.words])
    return float(np.average(best * (best > 0.7), weights=name.weights))


def _by(compare: Callable[[Word, Word], float]) -> Callable[[list[Word], list[Word]], Matrix]:
    return lambda left, right: each_pair(left, right, compare)


def _covered(
    label: str, left: list[_Name], right: list[_Name], compare: Callable[[list[Word], list[Word]], Matrix]
) -> Evidence:
    """How much of each name has a like word in the other: the lesser share, and the greater."""
    words = [[word for name in side for word in name.words] for side in (left, right)]
    alike = compare(*words) if all(words) else np.zeros([len(side) for side in words])
    shares = _shares(alike, left, right), _shares(alike.T, right, left).T
    return {f"{label}_least": np.minimum(*shares), f"{label}_most": np.maximum(*shares)}


def _shares(alike: Matrix, names: list[_Name], others: list[_Name]) -> Matrix:
    def blocks(matrix: Matrix, side: list[_Name], axis: int) -> list[Matrix]:
        return np.split(matrix, np.cumsum([len(name.words) for name in side])[:-1], axis)

    best = np.stack([block.max(1, initial=0) for block in blocks(alike, others, 1)], 1)
    rows = zip(names, blocks(best, names, 0), strict=True)
    return np.stack([name.weights @ block / (name.weights.sum() or 1) for name, block in rows])


def _meanings(left: list[_Name], right: list[_Name], encoder: Encoder) -> Evidence:
    def cosines(one: str, other: str) -> Matrix:
        first, second = [getattr(name, one) for name in left], [getattr(name, other) for name in right]
        return encoder.encode(first) @ encoder.encode(second).T * both(first, second, bool)

    def of_words(first: list[Word], second: list[Word]) -> Matrix:
        near = encoder.encode([w.text for w in first]) @ encoder.encode([w.text for w in second]).T
        return np.maximum(near, each_pair(first, second, likeness))

    described = np.maximum.reduce(
        [cosines("english", "gist"), cosines("gist", "english"), cosines("gist", "gist")]
    )
    whole = np.maximum.reduce([cosines("text", "text"), 0.95 * cosines("leaf", "leaf"), 0.9 * described])
    english = np.maximum(cosines("english", "english"), 0.9 * described)
    return {"meaning": whole, "english_meaning": english, **_covered("meant", left, right, of_words)}
