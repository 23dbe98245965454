"""Adding one use of a pattern to the chain."""

from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from orchestration.config.text_files import depends_on
from orchestration.errors import WeirError
from orchestration.sql.trees import find_name, select
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.library.catalog import broken_pattern
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Use


def apply_pattern(chain: Chain, setting: Setting, use: Use, label: str) -> str | None:
    """Add a pattern's steps, and return the step that it read, which holds none of the rows that it rejected."""
    pattern = use.pattern
    # A row that failed a validation could make a later expression raise. Another validation is safe.
    safe = pattern.family == "validation" or all(flag.rejection.harmless for flag in chain.flags)
    if not (pattern.carries_rejected and safe):
        chain.check(f"before_{label}", [], use.place)
    step = Step(chain, setting, use.place)
    body = build_step(step, use)
    if chain.rejected and isinstance(body, exp.Query) and looks_at_other_rows(body):
        chain.check(f"before_{label}", [], use.place)
        step = Step(chain, setting, use.place)
        body = build_step(step, use)
    if not pattern.carries_rejected:
        chain.check(label, step.rejections, use.place)
    read = chain.current
    if isinstance(body, PythonCall):
        if step.guards:
            chain.add(f"{label}_guarded", select(chain.columns).where(*step.guards), use.place)
        scope = chain.scope()
        inputs = {alias: scope[find_name(alias, scope) or alias] for alias in body.inputs}
        chain.add(label, replace(body, pattern=pattern.id, inputs=inputs), use.place)
    else:
        if step.guards:
            plain = body if isinstance(body, exp.Select) else select(step.columns_from(body), body)
            body = plain.where(*step.guards)
        if pattern.carries_rejected and isinstance(body, exp.Select):
            chain.carry(label, body, use.place, step.rejections)
        else:
            chain.add(label, body, use.place, step.extra_tables)
    if step.afterwards:
        after = Step(chain, setting, use.place)
        query = step.afterwards(after)
        chain.check(f"{label}_result", after.rejections, use.place)
        chain.add(f"{label}_finished", query, use.place)
    lost = [name for name in step.columns if not find_name(name, chain.columns)]
    if lost and pattern.output.keeps_columns:
        raise WeirError(
            f"The pattern '{pattern.id}' promises to keep every column, and it dropped '{lost[0]}'.",
            place=pattern.file,
            fix="Build on `step.with_columns`, or declare `keeps_columns=False`.",
        )
    return read


def looks_at_other_rows(query: exp.Query) -> bool:
    """Whether a row's values could depend on a rejected row, through a window or a subquery."""
    return any(item.find(exp.Window) for item in query.selects) or len(list(query.find_all(exp.Select))) > 1


def build_step(step: Step, use: Use) -> exp.Query | PythonCall:
    try:
        body = use.pattern.build(step, use.params)
        if not isinstance(body, PythonCall if use.pattern.runtime == "python" else exp.Query):
            raise TypeError(f"a {use.pattern.runtime} pattern can't return {type(body).__name__}")
    except WeirError:
        raise
    except Exception as error:
        raise broken_pattern(use.pattern.file, error) from error
    for file in body.files if isinstance(body, PythonCall) else ():
        depends_on(Path(file))
    return body
