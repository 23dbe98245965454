"""Dataset rules. Each becomes a step that gives one row: whether it `passed`, and what it `observed`."""

from sqlglot import exp

from orchestration.sql.trees import Expr, all_of, column, describe_values, repeated_keys, select, sql
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import Rule
from orchestration.transforms.compiler.row_rules import bounded, severity_of
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform
from orchestration.transforms.spec.quality import Bounded, Columns, DatasetRule, Labelled

_VALUE = column("observed")


def dataset_rules(chain: Chain, setting: Setting, transform: Transform, *, unique_key: bool) -> list[Rule]:
    """Add a step for each dataset rule. With `unique_key`, add the rule that the primary key is unique."""
    spec, place = transform.spec, transform.place
    written = [
        (rule, place / "quality" / "dataset_rules" / i) for i, rule in enumerate(spec.quality.dataset_rules)
    ]
    covered = [{name.lower() for name in rule.unique.names} for rule, _ in written if rule.unique]
    if unique_key and spec.primary_key and {name.lower() for name in spec.primary_key} not in covered:
        written.append((DatasetRule(unique=Columns(fields=spec.primary_key)), place / "primary_key"))
    rules: dict[str, Rule] = {}
    for rule, at in written:
        inner: Labelled = rule if rule.kind == "sql" else getattr(rule, rule.kind)
        default_name, description, query = _verdict(Step(chain, setting, at), rule)
        name = inner.name or rule.name or default_name
        if name in rules or name in chain.rules:
            raise at.error(f"Two rules are named '{name}'.", "Give each its own `name`.")
        step = chain.graph.add(f"rule_{name}", query, chain.scope(), at)
        description = inner.description or rule.description or description
        rules[name] = Rule(name, severity_of(inner.severity, rule.severity), description, step.name)
    return list(rules.values())


def _verdict(step: Step, rule: DatasetRule) -> tuple[str, str, exp.Query]:
    if rule.unique:
        keys = step.names(rule.unique.names)
        return f"{'_'.join(keys)}_unique", f"No two rows have the same {', '.join(keys)}.", _unique(keys)
    if ratio := rule.null_ratio:
        nulls = sql("avg(case when $x is null then 1.0 else 0.0 end)", x=step.column(ratio.field))
        about = f"The share of NULL in {ratio.field} is {_limits(ratio)}."
        return f"{ratio.field}_null_ratio", about, _judged(select({"observed": nulls}), _within(step, ratio))
    if count := rule.row_count_between:
        rows = select({"observed": sql("count(*)")})
        return "row_count_between", f"The row count is {_limits(count)}.", _judged(rows, _within(step, count))
    return "", " ".join((rule.sql or "").split()), _written(step, rule)


def _unique(keys: list[str]) -> exp.Query:
    repeated = repeated_keys(select({"repeated": describe_values(keys)}), keys)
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
    return _judged(
        exp.select(_VALUE).from_(values), bounded(_VALUE, rule, next(iter(columns.values())), step.place)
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
