"""Units of measure, each defined exactly by its dimension's base unit."""

from dataclasses import dataclass
from fractions import Fraction as F

from orchestration.errors import did_you_mean
from orchestration.transforms.library.step import Step

_INCH, _POUND, _GRAVITY = F("0.0254"), F("0.45359237"), F("9.80665")
_FOOT, _MILE, _US_GALLON = 12 * _INCH, 63360 * _INCH, 231 * _INCH**3
_LITRE, _HOUR, _BTU = F(1, 1000), 3600, F("1055.05585262")

# Each key is a symbol, in which case matters, and then names, in which it does not. A name may take an `s`.
_FACTORS: dict[str, dict[str, F | int]] = {
    "length": {
        "mm millimetre millimeter": F(1, 1000),
        "cm centimetre centimeter": F(1, 100),
        "m metre meter": 1,
        "km kilometre kilometer": 1000,
        "in inch inches": _INCH,
        "ft foot feet": _FOOT,
        "yd yard": 3 * _FOOT,
        "mi mile": _MILE,
        "nmi nautical_mile": 1852,
    },
    "area": {
        "cm2": F(1, 10**4),
        "m2": 1,
        "ha hectare": 10**4,
        "km2": 10**6,
        "ft2": _FOOT**2,
        "ac acre": 43560 * _FOOT**2,
        "mi2": _MILE**2,
    },
    "volume": {
        "mL millilitre milliliter": _LITRE / 1000,
        "L litre liter": _LITRE,
        "hL hectolitre hectoliter": 100 * _LITRE,
        "m3 cubic_metre cubic_meter": 1,
        "ML megalitre megaliter": 1000,
        "ft3 cubic_foot cubic_feet": _FOOT**3,
        "gal_us us_gallon": _US_GALLON,
        "gal_uk imperial_gallon": F("4.54609") * _LITRE,
    },
    "mass": {
        "mg milligram": F(1, 10**6),
        "g gram": F(1, 1000),
        "kg kilogram": 1,
        "t tonne": 1000,
        "oz ounce": _POUND / 16,
        "lb pound lbs": _POUND,
        "ton_us short_ton": 2000 * _POUND,
        "ton_uk long_ton": 2240 * _POUND,
    },
    "time": {
        "ms millisecond": F(1, 1000),
        "s second sec": 1,
        "min minute": 60,
        "h hour hr": _HOUR,
        "d day": 24 * _HOUR,
        "wk week": 168 * _HOUR,
    },
    "speed": {
        "m/s": 1,
        "km/h kph": F(1000, _HOUR),
        "mph": _MILE / _HOUR,
        "kn knot": F(1852, _HOUR),
        "ft/s": _FOOT,
    },
    "flow": {
        "L/s": _LITRE,
        "L/min": _LITRE / 60,
        "L/h": _LITRE / _HOUR,
        "m3/s": 1,
        "m3/h": F(1, _HOUR),
        "m3/d": F(1, 24 * _HOUR),
    },
    "pressure": {
        "Pa pascal": 1,
        "hPa": 100,
        "kPa": 1000,
        "MPa": 10**6,
        "mbar": 100,
        "bar": 10**5,
        "atm": 101325,
        "psi": _POUND * _GRAVITY / _INCH**2,
    },
    "energy": {
        "J joule": 1,
        "kJ": 1000,
        "MJ": 10**6,
        "GJ": 10**9,
        "Wh": _HOUR,
        "kWh kwh": 1000 * _HOUR,
        "MWh": 10**6 * _HOUR,
        "GWh": 10**9 * _HOUR,
        "kcal": 4184,
        "BTU btu": _BTU,
    },
    "power": {"mW": F(1, 1000), "W watt": 1, "kW kilowatt": 1000, "MW megawatt": 10**6, "GW": 10**9},
    "temperature": {"K kelvin": 1, "degC celsius": 1, "degF fahrenheit": F(5, 9)},
    "data": {
        "bit": F(1, 8),
        "B byte": 1,
        "kB": 10**3,
        "MB": 10**6,
        "GB": 10**9,
        "TB": 10**12,
        "KiB": 2**10,
        "MiB": 2**20,
        "GiB": 2**30,
        "TiB": 2**40,
    },
    "ratio": {"ratio fraction": 1, "% percent": F(1, 100), "ppm": F(1, 10**6), "ppb": F(1, 10**9)},
}
_ZEROS = {"degC": F("273.15"), "degF": F("459.67") * F(5, 9)}
_OTHER_SYMBOLS = {"degC": ["C", "°C"], "degF": ["F", "°F"]}
_AMBIGUOUS = {"gal": "gal_us or gal_uk", "gallon": "gal_us or gal_uk", "ton": "t, ton_us or ton_uk"}


@dataclass(frozen=True)
class Unit:
    symbol: str
    names: tuple[str, ...]
    dimension: str
    factor: F
    zero: F
    """Where its scale starts, in the base unit."""

    @property
    def symbols(self) -> list[str]:
        litre = [self.symbol.replace("L", "l")] if "L" in self.symbol else []
        raised = self.symbol.replace("2", "²").replace("3", "³")
        return list(dict.fromkeys([self.symbol, *litre, raised, *_OTHER_SYMBOLS.get(self.symbol, [])]))


def _unit(dimension: str, spellings: str, factor: F | int) -> Unit:
    symbol, *names = spellings.split()
    plurals = [f"{name}s" for name in names if not name.endswith(("s", "feet"))]
    return Unit(symbol, (*names, *plurals), dimension, F(factor), _ZEROS.get(symbol, F(0)))


UNITS = [_unit(dimension, *item) for dimension, units in _FACTORS.items() for item in units.items()]


def unit_named(step: Step, text: str) -> Unit:
    for unit in UNITS:
        if text in unit.symbols or text.lower() in unit.names:
            return unit
    if options := _AMBIGUOUS.get(text.lower().removesuffix("s")):
        raise step.error(f"'{text}' is the name of several units.", f"Write {options}.", text)
    known = [spelling for unit in UNITS for spelling in (unit.symbol, *unit.names)]
    raise step.error(f"Unknown unit '{text}'.", did_you_mean(text, known), text)
