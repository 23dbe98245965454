"""Generic tests of what a model's SQL guarantees, whatever rows arrive.

That a column has no NULL or no repeat today may be chance. So the model is also run on stressed rows, and a test is
proposed only if it holds on all of those too.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from orchestration.drills.suggest.bench import Output, can_write
from orchestration.drills.suggest.generic_tests import GenericTests
from orchestration.drills.suggest.proposal import Proposal
from orchestration.drills.suggest.subject import Subject
from orchestration.lineage.edges import GROUP_BY
from orchestration.sql.statements import parse, tokenize
from orchestration.sql.type_names import family, kind

_FEWEST_ROWS = 30
_MOST_VALUES = 20
_WHY = "The model's SQL ensures this for any rows, so only a wrong edit fails it."


def model_checks(subject: Subject) -> Iterator[Proposal]:
    node, bench = subject.node, subject.bench
    if node is None or subject.is_incremental or not subject.types:
        return
    fixtures = [*subject.samples, *subject.variations.stressed(subject.samples[0])]
    outputs = [output for rows in fixtures if (output := bench.run(bench.sql, rows, bench.columns))]
    if sum(len(output.rows) for output in outputs) < _FEWEST_ROWS:
        return
    tests, hidden = GenericTests(subject.tables, node), subject.tables.hidden(node.name)
    # An incremental model's table also has the rows of earlier runs, which its query does not see.
    for key in _keys(subject) if not node.keeps_history else ():
        if all(_is_unique(output.only(key)) for output in outputs):
            yield from tests.unique(key, _WHY)
    for column, type_ in subject.types.items():
        values = {value for output in outputs for value in output.values(column)}
        if None not in values:
            yield from tests.not_null(column, _WHY)
        values -= {None}
        if family(type_) == "number" and values and min(values) >= 0 and not _is_copied(subject, column):
            yield from tests.no_negative(column, _WHY)
        if (
            kind(type_) == "text"
            and column.lower() not in hidden
            and values
            and not _is_copied(subject, column)
        ):
            listed = _alternatives(subject, values)
            if listed and len(listed) <= _MOST_VALUES and all(map(_can_list, listed)):
                yield from tests.accepted_values(column, listed, _WHY)


def _alternatives(subject: Subject, values: set[str]) -> list[str]:
    """List the results of the `case` that gives these values, with those of the branches that no row has taken."""
    dialect = subject.database.dialect.name
    tree = parse(subject.sql, tokenize(subject.sql, dialect) or [], dialect)
    listed: list[str] = []
    for case in tree.find_all(exp.Case) if tree else ():
        results = [
            *(branch.args["true"] for branch in case.args["ifs"]),
            case.args.get("default") or exp.Null(),
        ]
        texts = [result.name for result in results if result.is_string]
        if values & set(texts):
            if not all(result.is_string or isinstance(result, exp.Null) for result in results):
                return []
            listed += texts
    is_closed = values <= set(listed) and not subject.outside.intersection(listed)
    return list(dict.fromkeys(listed)) if is_closed else []


def _is_copied(subject: Subject, column: str) -> bool:
    return subject.tables.origin(subject.name, column) is not None


def _keys(subject: Subject) -> list[list[str]]:
    """List the column that names the model's rows, and the columns that it groups by."""
    tables = subject.tables
    grouped = {edge.source for edge in tables.graph.traced(subject.name).rows if edge.subtype == GROUP_BY}
    keys = (
        [column for column in subject.types if column.lower() == tables.identity(subject.name)],
        [column for column in subject.types if tables.origin(subject.name, column) in grouped],
    )
    return [key for key in keys if key]


def _is_unique(output: Output) -> bool:
    return len(set(output.rows)) == len(output.rows)


def _can_list(value: str) -> bool:
    """dbt puts a listed value between quotes as it is, and calls one that looks like `ref(...)`."""
    return can_write(value) and "'" not in value and not re.match(r"\s*\w+\s*\(", value)
