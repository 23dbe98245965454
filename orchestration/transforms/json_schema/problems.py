"""SQL for what is wrong with a value: text if something is, and NULL if nothing is.

What is known when compiling is folded away. So a problem that can never arise is None, one that always does is
a literal, and a condition may be a plain `True` or `False`.
"""

from collections.abc import Iterable

from sqlglot import exp

from orchestration.sql.trees import Expr, constant

Problem = Expr | None
Condition = Expr | bool


def is_certain(problem: Problem) -> bool:
    return isinstance(problem, exp.Literal)


def choose(branches: Iterable[tuple[Condition, Problem]], otherwise: Problem = None) -> Problem:
    """The problem of the first branch whose condition holds."""
    kept = []
    for condition, problem in branches:
        if condition is True:
            otherwise = problem
            break
        if condition is not False:
            kept.append((condition, problem))
    while kept and kept[-1][1] == otherwise:
        kept.pop()
    if not kept:
        return otherwise
    ifs = [exp.If(this=_own(condition), true=_own(problem)) for condition, problem in kept]
    return exp.Case(ifs=ifs, default=otherwise and _own(otherwise))


def when(condition: Condition, problem: Problem) -> Problem:
    return choose([(condition, problem)])


def first(problems: Iterable[Problem]) -> Problem:
    """The first that arises. If one always does, the others are not worth finding."""
    found = []
    for problem in filter(None, problems):
        if is_certain(problem):
            return problem
        found.append(problem)
    if len(found) < 2:
        return found[0] if found else None
    return exp.Coalesce(this=_own(found[0]), expressions=[*map(_own, found[1:])])


def absent(problem: Problem) -> Condition:
    if problem is None or is_certain(problem):
        return problem is None
    return exp.Is(this=exp.Paren(this=_own(problem)), expression=exp.null())


def negated(condition: Condition) -> Condition:
    return not condition if isinstance(condition, bool) else exp.Not(this=exp.Paren(this=_own(condition)))


def both(*conditions: Condition) -> Condition:
    unknown = [condition for condition in conditions if isinstance(condition, Expr)]
    return all(condition is not False for condition in conditions) and (not unknown or exp.and_(*unknown))


def either(*conditions: Condition) -> Condition:
    unknown = [condition for condition in conditions if isinstance(condition, Expr)]
    return any(condition is True for condition in conditions) or (bool(unknown) and exp.or_(*unknown))


def as_sql(condition: Condition) -> Expr:
    return constant(condition) if isinstance(condition, bool) else condition


def _own(node: Problem) -> Expr:
    """A node to put in a tree. Only one that is in a tree already is copied, as these trees grow large."""
    if node is None:
        return exp.null()
    return node.copy() if node.parent else node
