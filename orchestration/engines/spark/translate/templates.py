"""The templates that Spark needs in place of the translator's usual ones. They are respelt with the rest."""

from orchestration.engines.translate.functions import SPACES

_IF_ASCII = "if(octet_length(@0) = length(@0), {}, {})"
_ONE_LETTER = {
    "ß": "ẞ",
    **{chr(start + n): chr(start + n + 8) for start in (0x1F80, 0x1F90, 0x1FA0) for n in range(8)},
    **{chr(code): chr(code + 9) for code in (0x1FB3, 0x1FC3, 0x1FF3)},
}
"""DuckDB's capitals for the letters that Spark writes as two or three. The other such letters stay as they are."""
_CAPITAL = (
    "if(length(upper(_c)) = 1, upper(_c), "
    f"translate(_c, '{''.join(_ONE_LETTER)}', '{''.join(_ONE_LETTER.values())}'))"
)
_NEWER = "'[\u019b\u0264\u1c89\u1c8a\ua7cb-\ua7cf\ua7d2-\ua7d5\ua7da-\ua7dc\U00010d50-\U00010d85\U00016ea0-\U00016ed3]'"
"""The letters that gained another case in Unicode 16 or 17, which Spark knows and DuckDB does not."""
_BY_LETTER = (
    "array_join(transform(regexp_extract_all(@0, '(?s).', 0), "
    f"_c -> if(regexp_like(_c, {_NEWER}), _c, {{}})), '')"
)
_SMALL = "lower(translate({}, 'Σİ', 'σi'))"
_IS_NEGATIVE = "(@0 < 0 or power(@0, -1) < 0)"
_DIVIDED = "if(@1 = 0, @0 * power(@1, -1), @0 / @1)"
"""Spark raises on a zero, where DuckDB gives infinity or NaN."""
_FLOOR = "if(rint({0}) > {0}, rint({0}) - 1, rint({0}))"
"""Spark's own gives a BIGINT."""
_AS_TEXT = (
    "if(year(@0) not between 1 and 9999, "
    "fail('On Spark, weir writes only the years 1 to 9999 as text.'), cast(@0 as varchar))"
)
_KEY_IS_NULL = "(select max(@1 is null) from (@2))"


def _logarithm(name: str, operand: str = "@0") -> str:
    """Spark's own is NULL where the number is not positive."""
    return (
        f"case when {operand} = 0 then -infinity() when {operand} < 0 then nan() else {name}({operand}) end"
    )


def _padded(name: str) -> str:
    lacks = "@2 = '' and @1 > length(@0)"
    return f"if({lacks}, fail('Insufficient padding in {name.upper()}.'), {name}(@0, @1, @2))"


TEMPLATES = {
    # Spark would write a final sigma as ς, and İ as two characters.
    "lower(text)": _IF_ASCII.format(
        "lower(@0)",
        f"if(regexp_like(@0, {_NEWER}), {_BY_LETTER.format(_SMALL.format('_c'))}, {_SMALL.format('@0')})",
    ),
    "upper(text)": _IF_ASCII.format(
        "upper(@0)",
        f"if(length(upper(@0)) > length(@0) or regexp_like(@0, {_NEWER}), {_BY_LETTER.format(_CAPITAL)}, upper(@0))",
    ),
    # Spark trims the space far more quickly than a set of characters.
    "trim(text)": _IF_ASCII.format("btrim(@0)", f"trim(@0, {SPACES})"),
    # Spark's `greatest` skips NULL, so these say themselves when they give it.
    "substring(text, integer)": "substr(@0, if(@1 < -length(@0), 1, @1))",
    "right(text, integer)": "if(@1 < 0, substr(@0, 1 - @1), right(@0, @1))",
    **{f"{name}(text, integer, text)": _padded(name) for name in ("lpad", "rpad")},
    "substring(text, integer, integer)": (
        "if(@1 is not null and @2 is not null, substr(@0, {0}, {1} - {0}))".format(
            *(
                f"greatest(if(@1 < 0, length(@0) + @1 + 1, @1) + {end}(@2, 0), 1)"
                for end in ("least", "greatest")
            )
        )
    ),
    "ends_with(text, text)": "endswith(@0, @1)",
    "md5(text)": "md5(@0)",
    "sha256(text)": "sha2(@0, 256)",
    "like pattern": r"replace({}, '\', '\\')",
    # Java recurses for each character that an alternative repeats over.
    "any character": "(?s:.)",
    "generate_series(integer, integer)": "if(@1 < @0, array[], sequence(@0, @1))",
    "now()": "current_timestamp()",
    "least": "least(@0, null)",
    "greatest": "greatest(@0, null)",
    "type of an offset": "INTEGER",
    "DOUBLE /": _DIVIDED,
    "FLOAT /": f"cast({_DIVIDED} as real)",
    "FLOAT //": "cast(@0 / @1 as real)",
    "DOUBLE %": "if(@1 = 0, @0 * nan(), @0 % @1)",
    "FLOAT %": "if(@1 = 0, @0 * cast(nan() as real), @0 % @1)",
    **{
        f"{type_} //": f"cast(@0 div @1 as {type_})" for type_ in ("tinyint", "smallint", "integer", "bigint")
    },
    "floor(float)": _FLOOR.format("@0"),
    "ceil(float)": "-" + _FLOOR.format("(-@0)"),
    "trunc(exact)": "@0 - @0 % 1",
    "sign(float)": "if(is_nan(@0), 0, sign(@0))",
    "decimal before a cast to an integer": "round(@0, 0)",
    "has a minus sign": _IS_NEGATIVE,
    **{f"{name}(number)": _logarithm(name) for name in ("ln", "log2")},
    "log(number)": _logarithm("log10"),
    "log(number, number)": (
        f"if(@0 = 1, {_logarithm('log10', '@1')} * infinity(), {_logarithm('log10', '@1')} / {_logarithm('log10')})"
    ),
    "power(number, number)": (
        "if(@0 = 1 and @1 is not null or @0 = -1 and is_infinite(@1), 1e0, power(@0, @1))"
    ),
    # Spark's own reads -0.0 as 0.0.
    "atan2(number, number)": (
        f"if(@0 = 0 and not is_nan(@1), if({_IS_NEGATIVE}, -1, 1) * if({_IS_NEGATIVE.replace('@0', '@1')}, pi(), 0), "
        "atan2(@0, @1))"
    ),
    # For so large a number, Java 17's sixteenth digit may not be the nearest.
    "shortest digits": (
        "if(abs(@0) >= 1e16 and cast(format('%.14e', @0) as double) <> @0, "
        "fail('On Spark, weir does not write a DOUBLE above 1e16 with more than 15 digits as text.'), {})"
    ),
    "DATE as text": _AS_TEXT,
    "TIMESTAMP as text": _AS_TEXT,
    "TIME as text": "cast(@0 as varchar)",
    "add microseconds": "date_add('microsecond', @1, @0)",
    "microseconds between": "date_diff('microsecond', @1, @0)",
    # Outside a filter, Spark's own is false where it should be NULL.
    "in a query": (
        f"case when @0 in (select @1 from (@2)) then true when {_KEY_IS_NULL} is null then false "
        f"when @0 is not null and not {_KEY_IS_NULL} then false end"
    ),
}
