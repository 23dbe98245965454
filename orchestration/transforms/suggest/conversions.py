"""Writes the SQL that makes an input field's values fit a target field.

A value that a conversion does not understand is passed on as it is, so the target's type or rules quarantine its
row. No conversion turns it into NULL.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction

from orchestration.sql import literal
from orchestration.sql.trees import column, render
from orchestration.sql.type_names import TEXT, is_integer, is_numeric, kind
from orchestration.transforms.library.units import Unit
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching.embedding import Encoder
from orchestration.transforms.suggest.matching.profile import Profile
from orchestration.transforms.suggest.scales import Rescaling, rescaling, share_outside
from orchestration.transforms.suggest.units import suffixes, unit_of
from orchestration.transforms.suggest.value_maps import MOST_VALUES, as_written, value_map

_DAYS = (
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%Y년 %m월 %d일",
)
_NAMED_DAYS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%a, %d %b %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NUMBERS = {".": r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?", ",": r"-?(?:\d{1,3}(?:\.\d{3})+|\d+)(?:,\d+)?"}
_MULTIPLIER = re.compile(r"[kKMB]\b|bn|mil|[万萬亿億千]")
_OF_SHARES = {("%", "ratio"): "percent becomes a fraction", ("ratio", "%"): "a fraction becomes percent"}
_MANY_OUTSIDE = 0.2


@dataclass
class Conversion:
    sql: str
    type: str
    steps: list[str] = field(default_factory=list)
    """What it does, in words. They quote no value."""
    doubtful: bool = False
    """It rests on a guess, which a person should check."""
    misfit: bool = False
    """Most of the sample's values come out beyond the target's limits."""
    wider_type: str | None = None

    def then(self, sql: str, type_: str, step: str, *, doubtful: bool = False) -> None:
        self.sql, self.type = sql, type_
        self.note(step, doubtful=doubtful)

    def note(self, step: str, *, doubtful: bool = True) -> None:
        self.steps.append(step)
        self.doubtful |= doubtful

    @property
    def text(self) -> str:
        return self.sql if self.type == TEXT else f"cast({self.sql} as varchar)"

    def compute(self, template: str, type_: str, step: str, *, doubtful: bool = False) -> None:
        """Apply arithmetic, in which `{}` is the number. Text that is no number stays as it is."""
        if is_numeric(self.type):
            self.then(template.format(self.sql), type_, step, doubtful=doubtful)
        else:
            self.or_as_it_is(template.format(f"try_cast({self.sql} as double)"), step, doubtful=doubtful)

    def or_as_it_is(self, sql: str, step: str, *, doubtful: bool = False) -> None:
        self.then(f"coalesce(cast({sql} as varchar), {self.text})", TEXT, step, doubtful=doubtful)


def read(source: Field) -> Conversion:
    """The field as it is."""
    name, keys = (source.root, source.path) if source.root else (source.path[0], source.path[1:])
    written = render(column(name), pretty=False)
    if not source.in_json or (not keys and not source.is_list):
        return Conversion(written, "JSON" if source.in_json else source.type)
    parts = [f".{json.dumps(key, ensure_ascii=False)}" for key in keys]
    if source.is_list:
        parts.insert(len(parts) if source.list_at is None else source.list_at - (not source.root), "[*]")
    function, type_ = (
        ("json_extract", "JSON") if source.item_type == "JSON" else ("json_extract_string", TEXT)
    )
    return Conversion(
        f"{function}({written}, {literal('$' + ''.join(parts))})", type_ + "[]" * source.is_list
    )


@dataclass(frozen=True)
class Converter:
    inputs: Sequence[Field]
    targets: Sequence[Field]
    from_examples: bool
    """The target's types are only those of some example rows."""
    encoder: Encoder | None = None

    def convert(self, source: Field, target: Field) -> Conversion:
        found = read(source)
        if target.is_list:
            return self._to_list(found, source, target)
        if source.is_list and target.type != "JSON":
            joined = f"nullif(array_to_string({found.sql}, ', '), '')"
            found.then(joined, TEXT, "its items are joined")
            source = replace(source, type=TEXT, values=[", ".join(map(str, v)) for v in source.values if v])
        self._to_scalar(found, source, target)
        if len(target.path) > 1:
            _type_as_member(found, target)
        return found

    def _to_list(self, found: Conversion, source: Field, target: Field) -> Conversion:
        texts = [item for item in source.items if isinstance(item, str)]
        if source.is_list:
            items = source.items
        elif texts and all(text.startswith("[") and text.endswith("]") for text in texts):
            found.then(f"cast({found.sql} as varchar[])", "VARCHAR[]", "it is read as a list")
            items = [part.strip(" '\"") for text in texts for part in text[1:-1].split(",")]
        elif mark := _separator(texts):
            split = f"list_transform(string_split({found.text}, {literal(mark)}), lambda part: trim(part))"
            found.then(split, "VARCHAR[]", f"it is split at '{mark}'")
            items = [part.strip() for text in texts for part in text.split(mark)]
        else:
            one = f"case when {found.sql} is not null then [{found.sql}] end"
            found.then(one, f"{found.type}[]", "it becomes a list of one")
            items = source.items
        item, wanted = (
            Conversion("item", found.type.removesuffix("[]")),
            replace(target, type=target.item_type),
        )
        self._to_scalar(item, replace(source, type=source.item_type, values=items), wanted)
        if not self.from_examples or len(target.path) > 1:
            _type_as_member(item, wanted)
        if item.sql != "item":
            found.sql = f"list_transform({found.sql}, lambda item: {item.sql})"
        return replace(
            found,
            steps=found.steps + item.steps,
            doubtful=found.doubtful or item.doubtful,
            misfit=item.misfit,
        )

    def _to_scalar(self, found: Conversion, source: Field, target: Field) -> None:
        wanted = kind(target.type)
        if options := target.options or (
            (True, False) if wanted == "boolean" else self._usual_values(target)
        ):
            self._map_values(found, source, target, options)
        elif wanted in ("integer", "number"):
            self._to_number(found, source, target)
        elif wanted in ("date", "timestamp"):
            self._to_time(found, source, target)
        if not found.steps and wanted not in (kind(found.type), "json"):
            found.note(f"it is cast to {target.type.lower()}", doubtful=False)

    def _usual_values(self, target: Field) -> list[str]:
        """The few texts that example rows repeat."""
        if not self.from_examples or target.type != TEXT or target.restricted:
            return []
        distinct = sorted({str(item) for item in target.items})
        return distinct if 1 < len(distinct) <= 12 and len(target.items) >= 3 * len(distinct) else []

    def _map_values(self, found: Conversion, source: Field, target: Field, options: Sequence[object]) -> None:
        values = sorted({as_written(item) for item in source.items})
        is_binding = bool(target.options) or target.type == "BOOLEAN"
        if set(values) <= set(map(as_written, options)) or (len(values) > MOST_VALUES and not is_binding):
            return
        if source.restricted or target.restricted or len(values) > MOST_VALUES:
            why = (
                "there are too many to map"
                if len(values) > MOST_VALUES
                else "they are restricted, so none is mapped"
            )
            found.note(f"its values are not the target's, and {why}")
            return
        mapped = value_map(values, options, self.encoder)
        if mapped.left_over and not is_binding:
            return
        if mapped.pairs:
            cases = " ".join(
                f"when {literal(old)} then {literal(as_written(new))}" for old, new in mapped.pairs.items()
            )
            sql = f"case {found.text} {cases} else {found.text} end"
            found.then(sql, TEXT, "its values are mapped to the target's", doubtful=mapped.guessed)
        if mapped.left_over:
            found.note(f"the target has nothing for {mapped.left_over} of its {len(values)} values")

    def _to_number(self, found: Conversion, source: Field, target: Field) -> None:
        profile = Profile(source)
        if profile.share("date") > 0.5:
            year = rf"regexp_replace({found.text}, '^.*?(\d{{4}}).*$', '\1')"
            found.then(year, TEXT, "its year is taken", doubtful=True)
            return
        if profile.share("measure") > 0.3:
            _extract_number(found, source, profile.sample)
        numbers, has_fractions = profile.numbers, bool((profile.numbers % 1).any())
        if (scale := self._rescaling(found, profile, Profile(target))) and scale.have != scale.want:
            formula, symbols = _formula(scale.have, scale.want), (scale.have.symbol, scale.want.symbol)
            step = _OF_SHARES.get(symbols) or "it is converted from {} to {}".format(*symbols)
            found.compute(formula, "DOUBLE", step, doubtful=scale.guessed)
            numbers, has_fractions = scale.of(numbers), has_fractions or "/" in formula
        if (outside := share_outside(numbers, target)) > _MANY_OUTSIDE:
            found.note(f"{outside:.0%} of its sample values are outside the target's limits")
            found.misfit = outside > 0.5
        if is_integer(target.type) and self.from_examples and has_fractions:
            found.wider_type = "double"
        elif is_integer(target.type) and has_fractions:
            found.compute(
                "round({})", "DOUBLE", "it is rounded, as the target takes whole numbers", doubtful=True
            )

    def _rescaling(self, found: Conversion, source: Profile, target: Profile) -> Rescaling | None:
        if scale := rescaling(source, target):
            return scale
        have, want = source.unit, target.unit
        if have and not want and (usual := self._usual_unit(have.dimension)):
            if usual != have:
                found.note(f"the target states no unit, and its other fields are in {usual.symbol}")
            return Rescaling(have, usual)
        if have and want:
            found.note(
                f"it is in {have.symbol} and the target in {want.symbol}, which measure different things"
            )
        elif (known := have or want) and not self.from_examples:
            stated, silent = ("input", "target") if have else ("target", "input")
            found.note(f"the {stated} is in {known.symbol}, and the {silent} states no unit")
        return None

    def _usual_unit(self, dimension: str) -> Unit | None:
        """Lengths and times differ from field to field. A table's temperatures, speeds and pressures seldom do."""
        units = {unit for each in self.targets if (unit := unit_of(each)) and unit.dimension == dimension}
        return units.pop() if len(units) == 1 and dimension in ("temperature", "speed", "pressure") else None

    def _to_time(self, found: Conversion, source: Field, target: Field) -> None:
        profile = Profile(source)
        clocks = [each for each in self.inputs if each.type == "TIME" and each.table == source.table]
        days = [each for each in self.inputs if each.type == "DATE" and each.table == source.table]
        if found.type == "DATE" and kind(target.type) == "timestamp" and len(clocks) == len(days) == 1:
            both = f"{found.sql} + {read(clocks[0]).sql}"
            found.then(both, "TIMESTAMP", f"the time of day comes from {clocks[0].name}", doubtful=True)
        elif profile.share("number") > 0.9:
            middle = profile.numbers[len(profile.numbers) // 2] if len(profile.numbers) else 0
            for least, scale, name in ((1e8, " * 1000", "seconds"), (1e11, "", "milliseconds")):
                if least < middle < 50 * least:
                    found.compute(
                        f"epoch_ms(cast({{}}{scale} as bigint))", "TIMESTAMP", f"it is Unix time in {name}"
                    )
        elif found.type == TEXT and profile.sample:
            fitting = [
                day + time
                for day in (*_DAYS, *_NAMED_DAYS)
                for time in _TIMES
                if _fits(profile.sample, day + time)
            ]
            if len({tuple(_parsed(text, each) for text in profile.sample) for each in fitting}) == 1:
                found.or_as_it_is(
                    f"try_strptime({found.sql}, {literal(fitting[0])})", f"it is read as {fitting[0]}"
                )
            elif fitting:
                found.note("its dates could be day first or month first, so they are not converted")


def _parsed(text: str, format_: str) -> datetime | None:
    try:
        return datetime.strptime(text, format_)
    except ValueError:
        return None


def _fits(texts: list[str], format_: str) -> bool:
    is_likely = any(_parsed(text, format_) for text in texts[:3])
    return is_likely and sum(_parsed(text, format_) is not None for text in texts) >= 0.9 * len(texts)


def _separator(texts: list[str]) -> str | None:
    if any("://" in text for text in texts):
        return None
    counts = {mark: sum(mark in text for text in texts) for mark in ("|", ";", "、", ",", "，", "/")}
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] > 0.1 * len(texts) else None


def _extract_number(found: Conversion, source: Field, texts: list[str]) -> None:
    """Take the number from values such as `$1,200` or `127 min`. One with another unit than most is left alone."""
    if source.restricted:
        found.note("its values are not plain numbers")
        return
    [(suffix, _)] = suffixes(source).most_common(1) or [("", 0)]
    if _MULTIPLIER.match(suffix):
        found.note("its numbers end in what may be a multiplier, so they are not converted")
        return
    ending = re.sub(r"([.^$*+?()\[\]{}|\\])", r"\\\1", suffix)
    patterns = {mark: rf"^[^\d.,(-]*({number})\s*{ending}$" for mark, number in _NUMBERS.items()}
    fitting = {
        mark: sum(re.match(each, text) is not None for text in texts) for mark, each in patterns.items()
    }
    mark = max(fitting, key=fitting.__getitem__)
    is_unsure = fitting["."] == fitting[","] and any(re.search(r"\d[.,]\d", text) for text in texts)
    number, pattern = found.text, literal(patterns[mark])
    digits = f"replace(regexp_extract({number}, {pattern}, 1), '{',' if mark == '.' else '.'}', '')"
    digits = digits if mark == "." else f"replace({digits}, ',', '.')"
    step = "the number is taken from its text" + ", with a point as the decimal mark" * is_unsure
    found.then(f"coalesce(nullif({digits}, ''), {number})", TEXT, step, doubtful=is_unsure)


def _formula(have: Unit, want: Unit) -> str:
    """Whole factors keep round results round: 212 degF is 100 degC, and not 100.00000000000001."""
    factor, shift = have.factor / want.factor, (have.zero - want.zero) / have.factor
    sql = f"({{}} {'-' if shift < 0 else '+'} {_written(abs(shift))})" if shift else "{}"
    if max(factor.numerator, factor.denominator) > 10**9:
        return f"{sql} / {float(1 / factor)!r}"
    sql += f" * {factor.numerator}e0" if factor.numerator != 1 else ""
    return sql + (f" / {factor.denominator}" if factor.denominator != 1 else "")


def _written(number: Fraction) -> str:
    return str(number.numerator) if number.denominator == 1 else repr(float(number))


def _type_as_member(found: Conversion, target: Field) -> None:
    """Nothing else casts a member of an object. What is not of the type stays text, for the schema to reject."""
    wanted = kind(target.type)
    if wanted == "text" and found.type != TEXT:
        found.sql, found.type = found.text, TEXT
    elif wanted in ("integer", "number", "boolean", "date", "timestamp") and found.type == TEXT:
        type_ = "double" if wanted == "integer" else target.type.lower()
        if wanted in ("date", "timestamp"):
            written = "%Y-%m-%d" if wanted == "date" else "%Y-%m-%dT%H:%M:%SZ"
            moment = f"try_cast({found.sql} as {'date' if wanted == 'date' else 'timestamptz'})"
            moment += "" if wanted == "date" else " at time zone 'UTC'"
            found.sql = f"coalesce(strftime({moment}, '{written}'), {found.sql})"
        else:
            found.sql = f"coalesce(to_json(try_cast({found.sql} as {type_})), to_json({found.sql}))"
