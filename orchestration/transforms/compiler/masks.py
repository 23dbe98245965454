"""The expression that each masking strategy puts in place of a value."""

from orchestration.core.masking import MASK
from orchestration.sql import types
from orchestration.sql.trees import Expr, case, constant, sql
from orchestration.transforms.spec.masking import FORMAT_TOKEN
from orchestration.transforms.spec.target import ModelField

_TOKEN_DIGITS = 32


def masked(value: Expr, type_: str, field: ModelField) -> Expr:
    """Mask a value as the field says. NULL stays NULL, and every strategy but `null` gives text."""
    text = types.convert(value, type_, types.TEXT)
    match field.mask:
        case "null":
            return types.null(type_)
        case "hash":
            return sql("sha256($x)", x=text)
        case "tokenize":
            return sql(
                "'tok_' || left(sha256($vault || $x), $n)", vault=f"{field.vault}|", x=text, n=_TOKEN_DIGITS
            )
        case "partial":
            return sql(
                "case when $x is not null then $new end", x=value, new=_partial(text, field.masking_format)
            )
    return redacted(value)


def redacted(value: Expr) -> Expr:
    return sql("case when $x is not null then $mask end", x=value, mask=MASK)


def _partial(text: Expr, format_: str | None) -> Expr:
    """Show a part of the text. A value that does not have the format's shape is hidden whole."""
    digits = sql("regexp_replace($x, '[^0-9]', '', 'g')", x=text)
    domain = sql("regexp_extract($x, '@([^@]*)$', 1)", x=text)

    def ending(start: str, fewest: int) -> tuple[Expr, Expr]:
        return sql("length($x) >= $n", x=digits, n=fewest), sql(
            "$start || right($x, 4)", start=start, x=digits
        )

    initial = sql(
        "case when length($x) > length($domain) + 2 then left($x, 1) else '' end", x=text, domain=domain
    )
    shapes = {
        "email": (sql("contains($x, '@')", x=text), sql("$a || '***@' || $b", a=initial, b=domain)),
        "phone": ending("***-***-", 7),
        "credit_card": ending("****-****-****-", 12),
    }
    if format_ in shapes:
        return case([shapes[format_]], constant(MASK))
    if format_:
        return _templated(text, format_, digits, domain)
    other = sql(
        "case when length($x) > 2 then rpad(left($x, 1), cast(length($x) - 1 as integer), '*') || right($x, 1) "
        "else left('**', length($x)) end",
        x=text,
    )
    return case([shapes["email"], shapes["phone"]], other)


def _templated(text: Expr, template: str, digits: Expr, domain: Expr) -> Expr:
    """Fill a template such as `{first1}***@{domain}`, unless that would show the whole value."""
    parts, shown = [], 0
    for position, piece in enumerate(FORMAT_TOKEN.split(template)):
        if position % 2 == 0:
            parts += [constant(piece)] if piece else []
        elif piece == "domain":
            parts.append(sql("coalesce(nullif($x, ''), $mask)", x=domain, mask=MASK))
        else:
            count = int(piece[-1])
            shown += count
            last = "right(case when length($digits) >= $n then $digits else $x end, $n)"
            parts.append(
                sql("left($x, $n)" if piece.startswith("first") else last, x=text, digits=digits, n=count)
            )
    hidden = (
        "length($x) - length($domain) - sign(length($domain))" if "{domain}" in template else "length($x)"
    )
    filled = sql("concat($parts)", parts=parts) if len(parts) > 1 else parts[0]
    return case([(sql(f"{hidden} > $n", x=text, domain=domain, n=shown), filled)], constant(MASK))
