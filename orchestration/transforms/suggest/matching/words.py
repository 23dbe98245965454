"""The words of a column's name, in any script, and how alike two words are."""

import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from anyascii import anyascii
from rapidfuzz.distance import Indel, LCSseq

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, kana, Han and Hangul, whose names have no spaces between their words."""
_WORD = re.compile(rf"[{UNSPACED}]+|\d+|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0dff])+")
_FILLERS = {
    "of",
    "the",
    "in",
    "is",
    "by",
    "per",
    "a",
    "de",
    "del",
    "la",
    "le",
    "du",
    "da",
    "do",
    "di",
    "的",
    "の",
}
_PLACEHOLDER = re.compile(
    r"(col|column|columna|field|fld|attr|attribute|var|feature|unnamed|[a-z]|列|字段)?\d+|[a-z]?|unnamed"
)
_LONGEST = 12
_LINKS = ("s", "en", "es", "n", "e")
"""What Germanic languages put between the parts of a compound."""


@dataclass(frozen=True)
class Word:
    text: str
    meanings: tuple[str, ...] = ()
    """Its English words in the glossary."""


def folded(text: str) -> str:
    """Return text in lower case, with Latin letters stripped of their accents."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")
    return text if text.isascii() else re.sub("[\u00c0-\u024f\u1e00-\u1eff]+", lambda m: anyascii(m[0]), text)


def is_unspaced(text: str) -> bool:
    return re.match(f"[{UNSPACED}]", text) is not None


@cache
def glossary() -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for line in Path(__file__).with_name("glossary.txt").read_text("utf-8").splitlines():
        words = [] if line.startswith("#") else line.split()
        for index, word in enumerate(words):
            key, meaning = folded(word).replace("_", ""), words[0].replace("_", " ")
            found[key] = (*found.get(key, ()), meaning) if index else (meaning, *found.get(key, ()))
    return found


def spaced(name: str) -> str:
    """Return `windSpeed_KMH2` as `wind speed kmh 2`, with its accents."""
    name = unicodedata.normalize("NFKC", name.replace("#", " number "))
    name = re.sub(r"(?<=[a-zà-ÿа-я])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(_WORD.findall(name)).lower()


def is_placeholder(name: str) -> bool:
    """Whether a name, such as `col3`, says nothing of its values."""
    return _PLACEHOLDER.fullmatch(spaced(name).replace(" ", "")) is not None


def words_of(name: str) -> list[Word]:
    texts = folded(spaced(name)).split()
    if len(texts) > 1 and all(len(text) == 1 and text.isascii() for text in texts):
        texts = ["".join(texts)]
    texts = [text for text in texts if text not in _FILLERS] or texts
    words: list[Word] = []
    for text in texts:
        if words and len(text) > 2 and (both := glossary().get(words[-1].text + text)):
            words[-1] = Word(words[-1].text + text, both)
        else:
            parts = _parts(text)
            shortest = 5 if len(parts) == 1 else 4
            words += [
                Word(part, _meanings(part) or _by_stem(part, shortest))
                for part in parts
                if part not in _FILLERS
            ]
    return words or [Word(text) for text in texts]


def meanings_in(name: str) -> set[str]:
    """Return the first meaning of each of a name's words that has one."""
    return {word.meanings[0] for word in words_of(name) if word.meanings}


@cache
def _in_order() -> list[str]:
    return sorted(glossary())


def _by_stem(text: str, shortest: int) -> tuple[str, ...]:
    """The meaning of a word that is cut short, as `geschw`, or that has another ending, as `влажности`."""
    for stem in (text, *(text[:-cut] for cut in (1, 2) if len(text) - cut >= 6)):
        if len(stem) < shortest:
            break
        first, last = (bisect_left(_in_order(), bound) for bound in (stem, stem + "\uffff"))
        longer = sorted(_in_order()[first:last], key=len)
        found = dict.fromkeys(glossary()[w][0] for w in longer if stem == text or len(w) - len(stem) <= 2)
        if found:
            return tuple(found) if len(found) <= 2 else ()
    return ()


def _meanings(text: str) -> tuple[str, ...]:
    singulars = (re.sub("ies$", "y", text), text.removesuffix("s"), text.removesuffix("es"))
    forms = (text, *(form for form in singulars if len(form) > 2))
    return next((glossary()[form] for form in forms if form in glossary()), ())


def _parts(text: str) -> list[str]:
    """Split words that are run together, as in `releasedate` or `上映时间`, at the longest known one."""
    shortest = 1 if is_unspaced(text) else 4
    if _meanings(text) or len(text) > 60 or (shortest > 1 and _by_stem(text, 5)):
        return [text]
    for size in range(min(len(text) - 1, _LONGEST + 6), shortest - 1, -1):
        for start in range(len(text) - size, -1, -1):
            before, known, after = text[:start], text[start : start + size], text[start + size :]
            if shortest > 1 and not before:
                unlinked = (after.removeprefix(link) for link in ("", *_LINKS))
                after = next((each for each in unlinked if len(each) > 1 and _meanings(each)), after)
            rest = before + after
            is_whole = shortest == 1 or (not (before and after) and (len(rest) > 3 or rest in glossary()))
            if known in glossary() and is_whole and (shortest == 1 or len(rest) > 1):
                return [*(_parts(before) if before else ()), known, *(_parts(after) if after else ())]
    return [text]


@lru_cache(maxsize=1 << 16)
def spelling_likeness(first: str, second: str) -> float:
    """From 0 to 1: the same word, its plural, an abbreviation, a transliteration or a near spelling."""
    if first == second:
        return 1.0
    if first.isdigit() or second.isdigit():
        return 0.0
    if is_unspaced(first) and is_unspaced(second):
        return 0.8 * Indel.normalized_similarity(first, second)
    short, long = sorted((anyascii(first).lower(), anyascii(second).lower()), key=len)
    if long in (short, short + "s", short + "es", short[:-1] + "ies"):
        return 0.95
    near = Indel.normalized_similarity(short, long)
    found = 0.9 * near if near >= 0.7 and len(short) > 3 else 0.0
    if short and long.startswith(short):
        return max(found, {1: 0.2, 2: 0.5}.get(len(short), 0.8))
    if short[:1] == long[:1] and LCSseq.similarity(short, long) == len(short):
        has_vowel = re.search("[aeiou]", short[1:])
        return max(found, 0.4 if has_vowel else 0.5 if len(short) == 2 else 0.75)
    return max(found, 0.6 if len(short) > 3 and short in long else 0.0)


@lru_cache(maxsize=1 << 16)
def likeness(first: Word, second: Word) -> float:
    """As `spelling_likeness`, but synonyms and translations count too."""
    spelling = spelling_likeness(first.text, second.text)
    if not set(first.meanings).isdisjoint(second.meanings):
        return max(spelling, 0.9 if first.meanings[0] == second.meanings[0] else 0.75)
    if first.meanings and second.meanings:
        return spelling / 2
    known, other = (first, second) if first.meanings else (second, first)
    return max([spelling, *(0.9 * spelling_likeness(meaning, other.text) for meaning in known.meanings[:1])])
