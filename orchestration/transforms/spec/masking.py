"""A field's `masking`, `masking_format` and `pii_vault`."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic_core import PydanticCustomError

NAMED_FORMATS = ("email", "phone", "credit_card")
FORMAT_TOKEN = re.compile(r"\{(first[1-9]|last[1-9]|domain)\}")


def _strategy(value: Any) -> Any:
    written = value.lower() if isinstance(value, str) else value
    if written == "encrypt":
        raise PydanticCustomError(
            "unsupported", "weir holds no keys. Use `tokenize`, which its vault reverses."
        )
    return "null" if written == "nullify" else written or None


_Strategy = Literal["partial", "hash", "redact", "tokenize", "null"]
Masking = Annotated[
    _Strategy | None, BeforeValidator(_strategy, json_schema_input_type=_Strategy | Literal["nullify"] | None)
]
KEEPS_KEYS = ("hash", "tokenize")
"""The strategies under which different values stay different."""


def require_valid_format(format_: Any) -> None:
    if format_ in NAMED_FORMATS:
        return
    if (
        not isinstance(format_, str)
        or not FORMAT_TOKEN.search(format_)
        or "{" in FORMAT_TOKEN.sub("", format_)
    ):
        raise ValueError(
            f"The masking_format '{format_}' is none of {', '.join(NAMED_FORMATS)}, and no template of "
            "{first1} to {first9}, {last1} to {last9} and {domain}."
        )
