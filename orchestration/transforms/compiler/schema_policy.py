"""`schema_policy`, for the columns that the model lacks and the fields that the rows lack."""

from collections.abc import Collection

from sqlglot import exp

from orchestration.sql.trees import all_of, column, find_name, sql
from orchestration.transforms.compiler.mentions import mentions
from orchestration.transforms.library.step import Step
from orchestration.transforms.spec.load import Transform

_UPSTREAM_PROVENANCE = ("_lakelogic_", "_upstream_lakelogic_")


def policy_phase(transform: Transform) -> str:
    """A contract whose post steps reshape the rows has a model of their result, and not of its input."""
    outputs = (use.pattern.output for use in transform.steps if use.phase == "post")
    reshapes = any(output.rows == "any" and not output.keeps_columns for output in outputs)
    return "post" if transform.spec.is_contract and reshapes else "pre"


def police_unknown_fields(step: Step, transform: Transform, expected: Collection[str]) -> None:
    """Refuse the columns that the model lacks, or reject their rows, as the policy says. `expected` are known too."""
    spec, policy = transform.spec, transform.spec.policy
    refuses = policy.evolution == "strict" and "unknown_fields" not in policy.model_fields_set
    if not refuses and policy.unknown_fields != "quarantine":
        return
    unknown = [name for name in step.columns if not find_name(name, [*step.setting.declared, *expected])]
    if unknown and spec.is_contract:
        named = mentions(transform).named
        unknown = [
            name
            for name in unknown
            if name.lower() not in named and not name.startswith(_UPSTREAM_PROVENANCE)
        ]
    if not unknown:
        return
    listed = ", ".join(unknown)
    if refuses:
        raise transform.policy_place.error(
            f"The policy is strict, and the model lacks these columns: {listed}.",
            "Declare them, drop them in a `pre` step, or set `unknown_fields`.",
        )
    if spec.is_contract:
        step.reject("unknown_fields", exp.false(), f"The rows have no column that the model lacks: {listed}.")
    else:
        empty = all_of(sql("$x is null", x=column(name)) for name in unknown)
        step.reject("unknown_fields", empty, f"These columns, which the model lacks, are empty: {listed}.")
