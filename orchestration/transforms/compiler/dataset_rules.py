"""Dataset rules. Each becomes a step that gives one row: whether it `passed`, and what it `observed`."""

import re

from sqlglot import exp

from orchestration.core.masking import MASK
from orchestration.sql.trees import (
    Expr,
    all_of,
    column,
    constant,
    describe_values,
    repeated_keys,
    select,
    sql,
)
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.masking import Masked
from orchestration.transforms.compiler.plan import Rule
from orchestration.transforms.compiler.row_rules import bounded, severity_of
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform
from orchestration.transforms.spec.masking import KEEPS_KEYS
from orchestration.transforms.spec.quality import Bounded, Columns, DatasetRule, Labelled

_VALUE = column("observed")


def dataset_rules(
    chain: Chain, setting: Setting, transform: Transform, masked: Masked, *, unique_key: bool
) -> list[Rule]:
    """Add a step for each dataset rule. With `unique_key`, add the rule that the primary key is unique."""
    spec, place = transform.spec, transform.place
    written = [
        (rule, place / "quality" / "dataset_rules" / i) for i, rule in enumerate(spec.quality.dataset_rules)
    ]
    covered = [{name.lower() for name in rule.unique.names} for rule, _ in written if rule.unique]
    if unique_key and spec.primary_key and {name.lower() for name in spec.primary_key} not in covered:
        written.append((DatasetRule(unique=Columns(fields=spec.primary_key)), place / "primary_key"))
    rules: dict[str, Rule] = {}
    table = chain.current
    for rule, at in written:
        chain.current = masked.before if _needs_real_values(rule, masked) else table
        inner: Labelled = rule if rule.kind == "sql" else getattr(rule, rule.kind)
        default_name, description, query = _verdict(Step(chain, setting, at), rule)
        name = inner.name or rule.name or default_name
        if name in rules or name in chain.rules:
            raise at.error(f"Two rules are named '{name}'.", "Give each its own `name`.")
        step = chain.graph.add(f"rule_{name}", query, chain.scope(), at)
        description = inner.description or rule.description or description
        rules[name] = Rule(name, severity_of(inner.severity, rule.severity), description, step.name)
    return list(rules.values())


def _needs_real_values(rule: DatasetRule, masked: Masked) -> bool:
    """Whether a mask could change the verdict. The rule then judges the accepted rows before they are masked."""
    masks = {name: field.mask for name, field in masked.fields.items()}
    if rule.unique:
        return any(masks.get(name.lower(), "hash") not in KEEPS_KEYS for name in rule.unique.names)
    if rule.null_ratio:
        return masks.get(rule.null_ratio.field.lower()) == "null"
    return any(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", rule.sql or "") for name in masks)


def _verdict(step: Step, rule: DatasetRule) -> tuple[str, str, exp.Query]:
    if rule.unique:
        keys = step.names(rule.unique.names)
        return (
            f"{'_'.join(keys)}_unique",
            f"No two rows have the same {', '.join(keys)}.",
            _unique(step, keys),
        )
    if ratio := rule.null_ratio:
        nulls = sql("avg(case when $x is null then 1.0 else 0.0 end)", x=step.column(ratio.field))
        about = f"The share of NULL in {ratio.field} is {_limits(ratio)}."
        return f"{ratio.field}_null_ratio", about, _judged(select({"observed": nulls}), _within(step, ratio))
    if count := rule.row_count_between:
        rows = select({"observed": sql("count(*)")})
        return "row_count_between", f"The row count is {_limits(count)}.", _judged(rows, _within(step, count))
    return "", " ".join((rule.sql or "").split()), _written(step, rule)


def _unique(step: Step, keys: list[str]) -> exp.Query:
    repeated = repeated_keys(select({"repeated": step.hide(describe_values(keys))}), keys)
    observed = sql("cast(count(*) as varchar) || ' repeated' || coalesce(', such as ' || min(repeated), '')")
    return select({"passed": sql("count(*) = 0"), "observed": observed}, repeated)


def _written(step: Step, rule: DatasetRule) -> exp.Query:
    text = rule.sql or ""
    is_query = text.lstrip("( \n").lower().startswith(("select", "with", "from", "--", "/*"))
    query = step.query(text) if is_query else select({"observed": step.expression(text)})
    columns = step.columns_from(query)
    if len(columns) != 1:
        raise step.error(f"The rule '{rule.name}' gives {len(columns)} columns.", "Select one value.", text)
    values = query.subquery(exp.TableAlias(this=exp.to_identifier("rule"), columns=[_VALUE.this.copy()]))
    type_ = next(iter(columns.values()))
    verdict = _judged(exp.select(_VALUE).from_(values), bounded(_VALUE, rule, type_, step.place))
    if type_ != "BOOLEAN" and _shows_any(query, step.setting.masked):
        return select({"passed": column("passed"), "observed": constant(MASK)}, verdict)
    return verdict


def _shows_any(query: exp.Query, names: set[str]) -> bool:
    """Whether one of these columns is selected, at any depth, other than to be counted."""
    return any(
        isinstance(node, exp.Column) and node.name.lower() in names
        for part in query.find_all(exp.Select)
        for item in part.selects
        for node in item.walk(prune=lambda node: isinstance(node, exp.Count | exp.CountIf))
    )


def _judged(values: exp.Query, condition: Expr) -> exp.Query:
    """Make a rule's verdict, which passes if every value meets the condition. NULL, or no value at all, fails."""
    holds = sql("coalesce($condition, false)", condition=condition)
    observed = sql(
        "cast(coalesce(min(case when not $holds then $x end), min($x)) as varchar)", holds=holds, x=_VALUE
    )
    return select(
        {"passed": sql("coalesce(bool_and($holds), false)", holds=holds), "observed": observed}, values
    )


def _within(step: Step, limits: Bounded) -> Expr:
    bounds = (("$x >= $limit", limits.min), ("$x <= $limit", limits.max))
    return all_of(
        sql(test, x=_VALUE, limit=step.literal(limit, "DOUBLE"))
        for test, limit in bounds
        if limit is not None
    )


def _limits(limits: Bounded) -> str:
    bounds = (("at least", limits.min), ("at most", limits.max))
    return " and ".join(f"{words} {limit}" for words, limit in bounds if limit is not None)
