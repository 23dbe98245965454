"""Holding a value to a declared struct. SQL's cast would put NULL in a member that is missing or does not fit."""

import json

import duckdb
from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import Expr, Schema, any_of, identifier, sql


def members(type_: str) -> Schema:
    """List a struct's members. Any other type has none."""
    if not type_.startswith("STRUCT(") or type_.endswith("]"):
        return {}
    return {name: str(member) for name, member in duckdb.sqltype(type_).children}


def member(struct: Expr, name: str) -> Expr:
    return exp.Dot(this=exp.Paren(this=struct.copy()), expression=identifier(name))


def json_path(*keys: str) -> str:
    return "$" + "".join(f".{json.dumps(key, ensure_ascii=False)}" for key in keys)


def lacks_member(source: str, target: str) -> bool:
    """Whether no struct of the type `source` has every member of the type `target`."""
    have = {name.lower(): type_ for name, type_ in members(source).items()}
    return bool(have) and any(name.lower() not in have for name in members(target))


def misfit(value: Expr, source: str, target: str) -> Expr | None:
    """Make the condition that a struct in `value` lacks a member, or has one of another type. None if none can."""
    if source == target or "STRUCT(" not in target:
        return None
    if source == types.TEXT:
        value, source = types.convert(value, source, "JSON"), "JSON"
    if types.kind(target) == "list":
        return _misfit_item(value, source, target)
    faults: list[Expr | None] = []
    have = {name.lower(): (name, type_) for name, type_ in members(source).items()}
    for name, wanted in members(target).items():
        if source == "JSON":
            faults.append(sql("not json_exists($x, $path)", x=value, path=json_path(name)))
            part, type_ = (
                sql("nullif(json_extract($x, $path), 'null')", x=value, path=json_path(name)),
                source,
            )
        elif name.lower() in have:
            part, type_ = member(value, have[name.lower()][0]), have[name.lower()][1]
        else:
            faults.append(exp.true())
            continue
        faults.append(misfit(part, type_, wanted))
        if types.can_fail(type_, wanted) and not lacks_member(type_, wanted):
            converted = types.convert(part, type_, wanted)
            faults.append(sql("$x is not null and $new is null", x=part, new=converted))
    found = [fault for fault in faults if fault]
    return sql("$x is not null and $faults", x=value, faults=any_of(found)) if found else None


def _misfit_item(items: Expr, source: str, target: str) -> Expr | None:
    if source == "JSON":
        items, source = sql("try_cast($x as json[])", x=items), "JSON[]"
    if types.kind(source) != "list":
        return None
    item = exp.to_identifier(f"weir_item_{target.count('[')}")
    fault = misfit(item, source.rpartition("[")[0], target.rpartition("[")[0])
    test = fault and exp.Lambda(this=fault, expressions=[item.copy()], colon=True)
    return test and sql("length(list_filter($items, $test)) > 0", items=items, test=test)
