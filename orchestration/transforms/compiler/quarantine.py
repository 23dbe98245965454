"""The tables of rows that failed a rule, gathered from each place where rows leave the chain."""

from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.core.checks import Severity
from orchestration.sql import types
from orchestration.sql.trees import Expr, Schema, any_of, column, find_name, select, sql, union_all
from orchestration.transforms.compiler.chain import Chain, Exit, Flag
from orchestration.transforms.compiler.plan import FAILED_RULES, INVALID_VALUES

REASONS: Schema = {FAILED_RULES: "VARCHAR[]", INVALID_VALUES: types.TEXT}


def gather(chain: Chain, label: str, severity: Severity, output: Schema, place: Place) -> str | None:
    """The step with every row that failed a rule of this severity, or None if no rule has it."""
    exits = [
        Exit(exit_.step, exit_.columns, flags)
        for exit_ in chain.exits
        if (flags := [flag for flag in exit_.flags if flag.rejection.severity == severity])
    ]
    if not exits:
        return None
    columns = _common_columns(exits, output)
    query = union_all([_rows(exit_, columns) for exit_ in exits])
    return chain.graph.add(label, query, {exit_.step: exit_.step for exit_ in exits}, place).name


def _common_columns(exits: list[Exit], output: Schema) -> Schema:
    """The output's columns, then any other that a row had when it left. Types that differ become text."""
    found: dict[str, set[str]] = {name: set() for name in output}
    for exit_ in exits:
        for name, type_ in exit_.columns.items():
            found.setdefault(find_name(name, found) or name, set()).add(type_)
    return {
        name: types.TEXT if len(seen) > 1 else next(iter(seen), None) or output[name]
        for name, seen in found.items()
        if name not in REASONS
    }


def _rows(exit_: Exit, columns: Schema) -> exp.Select:
    values = {}
    for name, type_ in columns.items():
        own = find_name(name, exit_.columns)
        values[name] = types.convert(column(own), exit_.columns[own], type_) if own else types.null(type_)
    values[FAILED_RULES] = _failed_rules(exit_.flags)
    values[INVALID_VALUES] = _invalid_values(exit_.flags)
    return select(values, exit_.step).where(any_of(flag.raised for flag in exit_.flags))


def _failed_rules(flags: list[Flag]) -> Expr:
    by_rule: dict[str, list[Expr]] = {}
    for flag in flags:
        by_rule.setdefault(flag.rejection.rule, []).append(flag.raised)
    names = [
        sql("case when $x then $rule end", x=any_of(raised), rule=rule) for rule, raised in by_rule.items()
    ]
    return sql("list_filter([$names], lambda failed: failed is not null)", names=names)


def _invalid_values(flags: list[Flag]) -> Expr:
    """What stood in a column before its conversion failed, as `quantity: ten`."""
    parts = [
        sql("$label || $value", label=f"{flag.rejection.field}: ", value=column(flag.name))
        for flag in flags
        if flag.rejection.field
    ]
    return sql("nullif(concat_ws('; ', $parts), '')", parts=parts) if parts else types.null(types.TEXT)
