"""What a field's sample values are like: their kinds, shapes, terms and sizes."""

import json
import math
import random
import re
import unicodedata
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from orchestration.sql.type_names import kind
from orchestration.transforms.library.units import Unit
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching.matrices import Matrix
from orchestration.transforms.suggest.matching.words import UNSPACED, folded
from orchestration.transforms.suggest.units import unit_of

TRUE = frozenset(["true", "t", "yes", "y", "on", "si", "sim", "oui", "ja", "да", "是", "有", "はい", "예"])
FALSE = frozenset(
    ["false", "f", "no", "n", "off", "nao", "non", "nein", "nee", "нет", "否", "无", "いいえ", "아니오"]
)
YES_AND_NO = [{yes, "n"} for yes in "osj"]
"""Initials, as of oui, sí and ja, that mean yes only beside an `n`."""
MISSING = frozenset(
    ["", "null", "none", "nan", "n/a", "na", "-", "--", "\\n", "{}", "?", "unknown", "暂无", "未知"]
)
KINDS = ("number", "measure", "date", "clock", "url", "email", "boolean", "code", "phrase", "prose")
TRAITS = ("year", "fraction", "image", "several", "serial")
_CLOSELY_READ = 300
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")
_MEASURE = re.compile(
    r"\D{0,6}?(-?\d[\d,]*(?:\.\d+)?)\s*([km]\b|万|萬|亿|億|千)?(\D{0,9}|\D{1,3}[\d.]+\D{0,8})"
)
_SCALES = {"k": 1e3, "千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}
_YEAR = re.compile(r"(?<!\d)(1[5-9]\d\d|20\d\d)(?!\d)")
_DATE = re.compile(
    r"\d{4}\s?[-/.年년]\s?\d\d?(\s?[-/.月월]|$)|(?<!\d)\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d$)"
    r"|(?<!\d)\d\d?\.?[ -](de )?[^\W\d]{3,10}\.?,?[ -](de )?\d{4}|[^\W\d]{3,10}\.? \d\d?(st|nd|rd|th)?,? \d{4}"
)
_PATTERNS = {
    "url": re.compile(r"(https?:)?//|www\.|/[\w.-]+(/|\.\w{3,4}$)"),
    "email": re.compile(r"[^@\s]+@[^@\s]+\.\w+$"),
    "clock": re.compile(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?$"),
}
_IMAGE = re.compile(r"\.(jpe?g|png|webp|gif|svg)|ima?ge?s?[./]")
_SEPARATOR = re.compile(r"['\"]?\s*[,;|/、，]\s*['\"]?")
_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W_{UNSPACED}]+|[{UNSPACED}](?![{UNSPACED}]))")
_OF_TYPE = {
    "integer": "number",
    "number": "number",
    "date": "date",
    "timestamp": "date",
    "boolean": "boolean",
}
_OF_FORMAT = {"uri": "url", "email": "email", "date": "date", "date-time": "date", "time": "clock"}


def as_text(value: Any) -> str | None:
    """Return a value as it would be shown, or None if it stands for a missing one."""
    if isinstance(value, list):
        return ", ".join(filter(None, map(as_text, value[:30]))) or None
    if isinstance(value, float) and not math.isfinite(value):
        return None
    text = json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, dict) else str(value)
    text = text[:400].strip(" \t\r\n\xa0[]'\"")
    return None if text.lower() in MISSING else text


def key_of(text: str) -> str:
    """Return what two spellings of one value have in common."""
    text = folded(text)
    if _NUMBER.fullmatch(text) and len(text) < 16 + 10 * ("." in text):
        return f"{float(text):.15g}"
    return re.sub(r"[\W_]+", "", text.removesuffix(" 00:00:00")) or text


def terms_of(text: str) -> list[str]:
    """Return the words of a text, or its pairs of characters where it has no spaces."""
    return [pair or word for pair, word in _TERM.findall(folded(text))]


def _read(text: str) -> tuple[str, float | None]:
    """Return a value's kind, and its size if it has one. A date's size is its year."""
    if _NUMBER.fullmatch(text):
        return "number", min(max(float(text), -1e30), 1e30)
    if text in TRUE or text in FALSE:
        return "boolean", float(text in TRUE)
    for name, pattern in _PATTERNS.items():
        if pattern.match(text):
            return name, None
    if len(text) < 60 and _DATE.search(text):
        return "date", float(year[0]) if (year := _YEAR.search(text)) else None
    if re.fullmatch(r"(?=.*\d)[a-z]+[-_:]?\d[a-z\d_:-]*|(?=.*\d)[a-z\d_:=-]{12,}", text):
        return "code", None
    if len(text) < 30 and (found := _MEASURE.fullmatch(text)):
        digits = re.sub(r",(?=\d{3}(\D|$))", "", found[1]).replace(",", ".", 1).rstrip(",.")
        if _NUMBER.fullmatch(digits):
            return "measure", float(digits) * _SCALES.get(found[2], 1)
    return "prose" if len(text.encode()) > 90 else "phrase", None


def _shape(text: str) -> str:
    """Return `Ab 12.5` as `Aa 9.9`, and a text in another script as its script."""
    classes = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.islower() else "字" if c.isalpha() else c
        for c in text
    )
    return re.sub(r"(.)\1+", r"\1", "".join(classes))


class Profile:
    def __init__(self, field: Field) -> None:
        self.field = field
        # A flag's options say nothing of how an input spells yes and no.
        self._is_flag = list(field.options) in ([0, 1], [1, 0])
        self.rows = [as_text(value) for value in field.values or (() if self._is_flag else field.options)]
        self.texts = [text for text in self.rows if text is not None]
        self.keys = [None if text is None else key_of(text) for text in self.rows]
        self.distinct = {key for key in self.keys if key is not None}
        self.sample = random.Random(0).sample(self.texts, min(len(self.texts), _CLOSELY_READ))
        self._read = [_read(folded(text)) for text in self.sample]

    @cached_property
    def kinds(self) -> Matrix:
        """The share of its values that is of each of `KINDS`. With no values, what its type says, if anything."""
        declared = _OF_FORMAT.get(self.field.format) or _OF_TYPE.get(kind(self.field.item_type))
        counts = Counter(name for name, _ in self._read) if self._read else Counter([declared or ""])
        if self.distinct == {"0", "1"}:
            counts = Counter(["number", "boolean"])
        elif self._is_flag or self.distinct in YES_AND_NO:
            counts = Counter(["boolean"])
        return np.array([counts[name] for name in KINDS]) / counts.total()

    def share(self, *kinds: str) -> float:
        return float(sum(self.kinds[KINDS.index(name)] for name in kinds))

    @cached_property
    def numbers(self) -> Matrix:
        """The sizes of its values, in order, if most have one."""
        found = sorted(size for _, size in self._read if size is not None)
        return np.array(found if 2 * len(found) > len(self._read) else [])

    @cached_property
    def unit(self) -> Unit | None:
        """Only numbers have one: the `c` of a text called `option_c` is no unit."""
        return unit_of(self.field) if self.share("number", "measure") > 0.3 else None

    @cached_property
    def row_numbers(self) -> Matrix:
        sizes = (_read(folded(text))[1] if text and len(self.numbers) else None for text in self.rows)
        return np.array([np.nan if size is None else size for size in sizes])

    @cached_property
    def traits(self) -> Matrix:
        """The share of its values that has each of `TRAITS`."""
        numbers, texts = self.numbers if len(self.numbers) else np.zeros(1), self.sample or [""]
        is_serial = self.uniqueness > 0.95 and self.share("number", "code") > 0.9 and not (numbers % 1).any()
        return np.array(
            [
                np.mean((numbers >= 1800) & (numbers <= 2100) & (numbers % 1 == 0)),
                min(1.0, 3 * np.mean(numbers % 1 != 0)),
                np.mean([_IMAGE.search(text) is not None for text in texts]) * self.share("url"),
                np.mean([_SEPARATOR.search(text) is not None for text in texts])
                * self.share("phrase", "prose"),
                is_serial,
            ]
        )

    @cached_property
    def uniqueness(self) -> float:
        return len(set(self.sample)) / len(self.sample) if self.sample else 0.0

    @cached_property
    def length(self) -> float:
        return float(np.mean([math.log1p(len(text.encode())) for text in self.sample] or [0]))

    @cached_property
    def parts(self) -> set[str]:
        """Its distinct values, with `Drama, War` as two."""
        if self.share("phrase", "prose") < 0.5:
            return self.distinct
        return {
            key_of(part) for text in set(self.texts[:2000]) for part in _SEPARATOR.split(text)[:12] if part
        }

    @cached_property
    def terms(self) -> Counter[str]:
        return Counter(term for text in self.sample for term in terms_of(text[:150]))

    @cached_property
    def trigrams(self) -> Counter[str]:
        texts = (f" {folded(text[:60])} " for text in self.sample[:150])
        return Counter(text[at : at + 3] for text in texts for at in range(len(text) - 2))

    @cached_property
    def characters(self) -> Counter[str]:
        return Counter("".join(text[:60] for text in self.sample).lower())

    @cached_property
    def shapes(self) -> Counter[str]:
        return Counter(_shape(text[:40])[:8] for text in self.sample)

    @cached_property
    def scripts(self) -> Counter[str]:
        found: Counter[str] = Counter()
        for character, count in self.characters.items():
            found[unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""] += count
        return found
