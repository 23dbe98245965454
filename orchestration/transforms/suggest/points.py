"""Finds an input's coordinates, and writes them as a GeoJSON point."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from orchestration.sql.type_names import is_numeric
from orchestration.transforms.suggest.conversions import read
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.mappings import FieldMapping
from orchestration.transforms.suggest.matching.profile import Profile
from orchestration.transforms.suggest.matching.words import Word, is_placeholder, likeness, words_of

_LIMITS = {"latitude": 90, "longitude": 180}
_HINTS = {"latitude": {"width", "north"}, "longitude": {"length", "east"}}
"""Many languages have one word for latitude and width, and one for longitude and length."""
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_PAIR = rf"^[(\[]?\s*{_NUMBER}\s*[,; ]\s*{_NUMBER}\s*[)\]]?$"
_WKT = rf"(?i)^point\s*\(\s*{_NUMBER}\s+{_NUMBER}\s*\)$"


def point_mapping(inputs: Sequence[Profile], target: Field) -> FieldMapping | None:
    """Use a point that the input has, a latitude and a longitude, or text that holds both."""
    usable = [each for each in inputs if each.sample and not each.field.is_list]
    for each in usable:
        if each.field.format == "point":
            name = each.field.name
            return FieldMapping(
                target.name, "source", name, 0.9, "It is a GeoJSON point.", read(each.field).sql
            )
    found = _from_two(usable, target) or next(filter(None, map(_from_text, usable)), None)
    found = found or _from_values(usable, target)
    if found is None:
        return None
    fields, longitude, latitude, confidence, why = found
    present = " or ".join(f"{read(each).sql} is not null" for each in fields)
    sql = f"case when {present} then {{'type': 'Point', 'coordinates': [{longitude}, {latitude}]}} end"
    names = [each.name for each in fields]
    return FieldMapping(target.name, "source", names[0], confidence, why, sql, source_fields=names)


_Found = tuple[list[Field], str, str, float, str]
"""The fields, SQL for the longitude and for the latitude, the confidence and the reason."""


def _from_two(inputs: Sequence[Profile], target: Field) -> _Found | None:
    def named(axis: str, letter: str) -> list[Field]:
        fitting = [each.field for each in inputs if _fits(each, axis)]
        found = [each for each in fitting if any(axis in word.meanings for word in words_of(each.path[-1]))]
        found = found or [
            each for each in fitting if letter in (word.text for word in words_of(each.path[-1]))
        ]
        return sorted(found, key=lambda each: -_alike(words_of(each.name), words_of(target.name)))

    latitudes, longitudes = named("latitude", "y"), named("longitude", "x")
    if not (latitudes and longitudes) or latitudes[0] is longitudes[0]:
        return None
    latitude = latitudes[0]
    longitude = max(longitudes, key=lambda each: _alike(words_of(each.name), words_of(latitude.name)))
    is_sure = len(latitudes) == 1 and any(word.meanings for word in words_of(latitude.path[-1]))
    return _of_two(latitude, longitude, 0.95 if is_sure else 0.6, "")


def _fits(profile: Profile, axis: str) -> bool:
    return len(profile.numbers) > 0 and bool((abs(profile.numbers) <= _LIMITS[axis]).mean() > 0.9)


def _from_values(inputs: Sequence[Profile], target: Field) -> _Found | None:
    """Take two neighbours that could be degrees. Their names, their decimals and the target's need must add up."""
    found = []
    for pair in pairwise(inputs):
        if pair[0].field.table != pair[1].field.table or not all(map(_may_be_degrees, pair)):
            continue
        is_precise = all(np.mean(abs(each.numbers - each.numbers.round(3)) > 1e-9) > 0.5 for each in pair)
        for latitude, longitude in (pair, pair[::-1]):
            hints = _hint(latitude, "latitude"), _hint(longitude, "longitude")
            if _fits(latitude, "latitude") and _fits(longitude, "longitude") and min(hints) >= 0:
                is_regional = all(np.ptp(each.numbers) < 25 and abs(each.numbers).max() > 1 for each in pair)
                signs = sum(hints) + (is_precise and is_regional) + is_precise + target.required
                found.append((signs, latitude.field, longitude.field))
    signs, y, x = max(found, key=lambda each: each[0], default=(0, target, target))
    doubt = ", whose values look like degrees. Check which is the latitude"
    return _of_two(y, x, min(0.8, 0.1 + 0.15 * signs), doubt) if signs >= 3 else None


def _may_be_degrees(profile: Profile) -> bool:
    return bool((profile.numbers % 1).any()) and not profile.unit


def _hint(profile: Profile, axis: str) -> int:
    """1 if its name may stand for the axis, -1 if it is known to mean something else, and otherwise 0."""
    name = profile.field.path[-1]
    words = [] if is_placeholder(name) else [word for word in words_of(name) if word.meanings]
    meanings = {
        meaning for word in words if word.text not in ("width", "length") for meaning in word.meanings
    }
    if meanings & {axis, *_HINTS[axis]}:
        return 1
    return -any(word.meanings[0] not in ("coordinates", "location") for word in words)


def _of_two(latitude: Field, longitude: Field, confidence: float, doubt: str) -> _Found:
    x, y = (read(each) for each in (longitude, latitude))
    x_sql, y_sql = (
        each.sql if is_numeric(each.type) else f"try_cast({each.sql} as double)" for each in (x, y)
    )
    why = f"A GeoJSON point of {longitude.name} and {latitude.name}{doubt}."
    return [latitude, longitude], x_sql, y_sql, round(confidence, 2), why


def _alike(words: list[Word], others: list[Word]) -> float:
    return sum(likeness(word, other) > 0.7 for word in words for other in others)


def _from_text(profile: Profile) -> _Found | None:
    texts = [item for item in profile.field.items[:300] if isinstance(item, str)]
    for pattern in (_WKT, _PAIR):
        pairs = [found for text in texts if (found := re.match(pattern, text)) and "." in text]
        if not pairs or len(pairs) < 0.9 * len(texts):
            continue
        text = read(profile.field).sql
        first, second = (f"try_cast(regexp_extract({text}, '{pattern}', {at}) as double)" for at in (1, 2))
        if pattern == _WKT or any(abs(float(found[1])) > 90 for found in pairs):
            return (
                [profile.field],
                first,
                second,
                0.9,
                "A GeoJSON point of its text, which has the longitude first.",
            )
        return (
            [profile.field],
            second,
            first,
            0.6,
            "A GeoJSON point of its text, taken to have the latitude first.",
        )
    return None
