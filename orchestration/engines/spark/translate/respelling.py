"""The translator's SQL in Spark's spelling: its quotes, its lists and rows, and its names for functions.

sqlglot reads the tokens, and writes each name and string. Its own mapping of Trino's functions is not used, as that
keeps their purpose and not their edge cases.
"""

from collections.abc import Callable, Iterator

import sqlglot
from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from orchestration.engines.translate.expressions import VERBATIM
from orchestration.engines.translate.values import substituted
from orchestration.sql.statements import word_of

_SPARK = sqlglot.Dialect.get_or_raise("spark")
_WORDS = {"varchar": "string"}
_CLOSING = {"(": ")", "[": "]"}
_LONGEST_REPEATED = 400
_WHITE = r"' \t\n\r'"
_CALLS = {
    "if/2": "if(@0, @1, null)",
    "fail/1": "raise_error(@0)",
    "timestamp/1": "timestamp_ntz",
    "nan/0": "double('NaN')",
    "infinity/0": "double('Infinity')",
    "is_nan/1": "(@0 = double('NaN'))",
    "is_finite/1": "(abs(@0) < double('Infinity'))",
    "is_infinite/1": "(abs(@0) = double('Infinity'))",
    # These two are only given floats. Spark's own `round` goes through a decimal, and loses the sign of -0.0.
    "round/1": "if(abs(@0 - rint(@0)) = 0.5d, @0 + signum(@0) * 0.5d, rint(@0))",
    "truncate/1": "if(abs(rint(@0)) > abs(@0), signum(@0) * (abs(rint(@0)) - 1), rint(@0))",
    "element_at/2": "try_element_at(@0, cast(@1 as int))",
    "any_match/2": "exists(@0, @1)",
    "strpos/2": "instr(@0, @1)",
    "starts_with/2": "startswith(@0, @1)",
    "trim/1": f"trim(both {_WHITE} from @0)",
    "ltrim/1": f"trim(leading {_WHITE} from @0)",
    "trim/2": "trim(both @1 from @0)",
    "ltrim/2": "trim(leading @1 from @0)",
    "rtrim/2": "trim(trailing @1 from @0)",
    "split/2": r"split(@0, concat('\\Q', replace(@1, '\\E', '\\E\\\\E\\Q'), '\\E'))",
    "format/2": "format_string(@0, @1)",
    "regexp_replace/2": "regexp_replace(@0, @1, '')",
    "with_timezone/2": "cast(@0 as timestamp)",
    "at_timezone/2": "from_utc_timestamp(@0, @1)",
    "week/1": "weekofyear(@0)",
    "day_of_week/1": "(weekday(@0) + 1)",
    "day_of_year/1": "dayofyear(@0)",
    "last_day_of_month/1": "last_day(@0)",
}
"""By name and number of arguments."""
_BUILT: dict[str, Callable[..., str]] = {
    "row": lambda *values: "named_struct(" + ", ".join(f"'_{n}', {v}" for n, v in enumerate(values, 1)) + ")",
    "date_add": lambda unit, count, start: f"timestampadd({unit[1:-1]}, {count}, {start})",
    "date_diff": lambda unit, start, end: f"timestampdiff({unit[1:-1]}, {start}, {end})",
}


def name(text: str) -> str:
    return _SPARK.generate(exp.to_identifier(text, quoted=True))


def string(text: str) -> str:
    return _SPARK.generate(exp.Literal.string(text))


def respelt(sql: str) -> str:
    return "".join(_Respeller(sql).items(""))


class _Respeller:
    def __init__(self, sql: str) -> None:
        self._sql, self._read = sql, 0
        self._tokens: Iterator[Token] = iter(sqlglot.tokenize(sql, read="trino"))

    def items(self, closing: str) -> list[str]:
        """Respell what lies before this bracket. Each item but the first begins with its comma."""
        items: list[list[str]] = [[]]
        before = ""
        for token in self._tokens:
            gap, self._read = self._sql[self._read : token.start], token.end + 1
            word, parts = word_of(token), items[-1]
            if word == "," and closing:
                items.append([word])
            elif word in _CLOSING:
                # A word is a function's name only if the bracket follows it directly.
                called = parts.pop() if not gap and before.isidentifier() else ""
                parts += [gap, self._bracket(called, word)]
            elif word == closing and word:
                parts.append(gap)
                break
            elif token.token_type == TokenType.STRING:
                is_number = before == "decimal"
                parts[len(parts) - is_number :] = (
                    [f"{token.text}BD"] if is_number else [gap, string(token.text)]
                )
            elif token.token_type == TokenType.UNICODE_STRING:
                parts += [gap, "'" + token.text.replace("\\", "\\u") + "'"]
            elif token.token_type == TokenType.IDENTIFIER:
                parts += [gap, name(token.text)]
            else:
                parts += [gap, _WORDS.get(word) or self._sql[token.start : token.end + 1]]
            before = word
        return ["".join(parts) for parts in items]

    def _bracket(self, called: str, opening: str) -> str:
        if called == VERBATIM:
            text, closing = next(self._tokens), next(self._tokens)
            self._read = closing.end + 1
            return f"({text.text}\n)"  # It may end with a comment.
        items = self.items(_CLOSING[opening])
        inside = "".join(items)
        if opening == "[" and called != "array":
            # A subscript after a name takes a row's field, and any other takes a list's item.
            return f"{called}._{inside}" if called else f"[{int(inside) - 1}]"
        arguments = [item.removeprefix(",").strip() for item in items if item]
        if called in _BUILT:
            return _BUILT[called](*arguments)
        template = _CALLS.get(f"{called}/{len(arguments)}")
        if template is None:
            return f"{called}({inside})"
        if template.count("@0") > 1 and len(inside) > _LONGEST_REPEATED:
            return f"transform(array({inside}), _w -> {substituted(template, ['_w'])})[0]"
        return substituted(template, arguments)
