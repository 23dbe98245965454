"""Helpers for patterns that judge values."""

import re
from typing import Annotated

from pydantic import Field

from orchestration.core.checks import Severity
from orchestration.sql import types
from orchestration.sql.trees import Expr, sql
from orchestration.transforms.compiler.chain import Rejection
from orchestration.transforms.library.step import Step

RuleSeverity = Annotated[
    Severity, Field(description="`error` quarantines a row that fails. `warn` reports it and keeps it.")
]


def rule_name(field: str, suffix: str) -> str:
    return re.sub(r"\W", "_", f"{field}_{suffix}")


def reject_value(
    step: Step, rule: str, when: Expr, about: str, *, field: str, value: Expr, severity: Severity = "error"
) -> None:
    """Reject rows, and record the value that `field` had. The step may then replace that with NULL."""
    shown = sql(
        "case when $when then coalesce($text, 'NULL') end", when=when, text=types.cast(value, types.TEXT)
    )
    step.rejections.append(Rejection(rule, shown, about, severity, field, harmless=True))


def number(step: Step, name: str) -> Expr:
    """A column as a DOUBLE. A row whose text is no number is rejected."""
    if not (types.is_numeric(type_ := step.type(name)) or types.kind(type_) in ("text", "json")):
        raise step.error(f"'{name}' is {type_}, and this needs a number.", "Name another column.", name)
    return step.converted(name, "DOUBLE")


def require_time(step: Step, name: str, of: str = "source") -> None:
    if types.kind(type_ := step.type(name, of)) not in ("date", "timestamp", "text", "json", "integer"):
        raise step.error(
            f"'{name}' is {type_}, and this needs a date or a time.", "Name another column.", name
        )


def exactly_one(step: Step, **given: object) -> None:
    if sum(value is not None for value in given.values()) != 1:
        names = " or ".join(f"`{name.rstrip('_')}`" for name in given)
        raise step.error(f"This needs either {names}.", "Give one of them.")
