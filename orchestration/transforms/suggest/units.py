"""Finds a field's unit of measure in its description, its name or its values."""

import re
from collections import Counter
from functools import cache

from orchestration.transforms.library.units import UNITS, Unit
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching.words import meanings_in, spaced

QUANTITIES = {
    **{name: name for name in ("temperature", "speed", "pressure", "flow", "energy", "power", "volume")},
    "mass": "weight",
    "time": "duration",
}
"""The glossary's word for what each dimension measures."""
_ALSO = {
    "km/h": "kmh kmph",
    "m/s": "mps",
    "kn": "kt kts",
    "L/h": "lph",
    "L/min": "lpm",
    "L/s": "lps",
    "L": "litros litro",
    "m3": "cbm",
    "m2": "sqm 平米 平方米",
    "ft2": "sqft",
    "min": "mins minutos minuten мин 分钟",
    "s": "secs 秒",
    "h": "hrs horas 小时",
    "hPa": "hectopascal hectopascals гпа 百帕",
    "kPa": "kilopascal kilopascals",
    "mbar": "millibar millibars",
    "kWh": "kilowatthour kilowatthours",
    "%": "pct percentage",
}
_DEGREES = re.compile(r"degrees?|deg|°|\bper\b|[\W_]")
_LABELLED = re.compile(r"Units?:\s*'([^']+)'")
_STATED = re.compile(r"[(\[]([^()\[\]]{1,20})[)\]]|\bin ((?:[\w°/%]+ ?){1,3})")
_PER = {"per", "por", "pro", "par"}
_NOT_UNITS = {
    "min",
    "in",
    "t",
    "d",
    "b",
    "k",
    "s",
    "ac",
    "ratio",
    "day",
    "week",
    "meter",
    "second",
    "hour",
    "minute",
}
"""At the end of a name, these are more often something else."""
_OF_TIME = re.compile("time|dur|length|delay|elapsed")


def _plain(text: str) -> str:
    text = text.lower().replace("³", "3").replace("²", "2").replace("℃", "c").replace("%", "percent")
    return _DEGREES.sub("", text)


@cache
def _spellings() -> dict[str, Unit]:
    """By spelling without case or punctuation, less those that two units would share, as `mW` and `MW`."""
    found: dict[str, set[Unit]] = {}
    times = {"h": ("h", "hour"), "s": ("sec", "second"), "min": ("min", "minute"), "d": ("day",)}
    by_symbol = {unit.symbol: unit for unit in UNITS}
    for unit in UNITS:
        own = [*unit.symbols, *unit.names, *_ALSO.get(unit.symbol, "").split()]
        above, is_rate, below = unit.symbol.partition("/")
        if is_rate:
            own += [name + time for name in by_symbol[above].names for time in times[below]]
        for spelling in own:
            found.setdefault(_plain(spelling), set()).add(unit)
    return {spelling: units.pop() for spelling, units in found.items() if len(units) == 1}


def _named(text: str) -> Unit | None:
    exact = (unit for unit in UNITS if text.strip() in unit.symbols)
    return next(exact, None) or _spellings().get(_plain(text))


def unit_of(field: Field) -> Unit | None:
    return _in_values(field) or split_unit(field.path[-1])[1] or _in_description(field.description)


def split_unit(name: str) -> tuple[str, Unit | None]:
    """Return a name without the unit that it states, and that unit."""
    rest, unit = _in_text(name)
    return (rest, unit) if unit else _ending(name)


def _in_description(text: str) -> Unit | None:
    if labelled := _LABELLED.search(text):
        return _named(labelled[1])
    return _in_text(re.sub(r"(?<=\w)\(s\)", "", text))[1]


def _in_text(text: str) -> tuple[str, Unit | None]:
    for found in _STATED.finditer(text):
        words = (found[1] or found[2]).split()
        for count in range(len(words), 0 if found[2] else len(words) - 1, -1):
            if _PER.isdisjoint(words[count - 1 : count + 1]) and (unit := _named(" ".join(words[:count]))):
                return " ".join([text[: found.start()], *words[count:], text[found.end() :]]), unit
    return text, None


def _ending(name: str) -> tuple[str, Unit | None]:
    words = spaced(name.replace("%", " percent")).split()
    is_of_time = _OF_TIME.search(name.lower())
    for start in range(max(1, len(words) - 3), len(words)):
        ending = "".join(words[start:])
        if words[start - 1] in _PER or (ending in _NOT_UNITS and not (ending in ("min", "s") and is_of_time)):
            continue
        if ending == "ms":
            is_speed = not is_of_time and {"wind", "speed", "gust"} & meanings_in(name)
            return " ".join(words[:start]), _named("m/s" if is_speed else "ms")
        if unit := _spellings().get(re.sub("^deg(rees?)?", "", ending)):
            return " ".join(words[:start]), unit
    return name, None


def suffixes(field: Field) -> Counter[str]:
    """Count what follows the number in values such as `33.3 kg`."""
    found = (
        re.fullmatch(r"[^\d-]*-?[\d.,]+\s*(.*?)\s*", item) for item in field.items if isinstance(item, str)
    )
    return Counter(each[1] for each in found if each)


def _in_values(field: Field) -> Unit | None:
    written = [suffix for suffix, _ in suffixes(field).most_common(1) if suffix]
    return _named(written[0]) if written else None
