"""Writes the influences of Jinja's answers into a query, where the extractor finds them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from orchestration.lineage.edges import CONDITIONAL
from orchestration.lineage.extract.flow import Flow, combine
from orchestration.lineage.extract.influences import Influence, Target
from orchestration.lineage.jinja.places import ANYWHERE, Part, Place
from orchestration.lineage.jinja.reach import Reached, SpanReach
from orchestration.project.jinja.rendered import Question, Span, TaintedSql
from orchestration.sql.statements import tokenize

_TARGETS: dict[Part, Target] = {
    Part.ITEM: "item",
    Part.SEPARATOR: "form",
    Part.SOURCE: "sources",
    Part.ROWS: "rows",
    Part.EVERYTHING: "items",
}


@dataclass(frozen=True)
class Answer:
    """The inputs of the answer to one question."""

    flow: Flow
    is_names: bool = False
    """It lists a table's columns, so its inputs are those that have their names from the data."""


@dataclass
class Marked:
    sql: str
    influences: dict[str, Influence] = field(default_factory=dict)
    overall: list[Influence] = field(default_factory=list)
    """Those that could not be placed, and so bear on every output and on the rows."""
    names: set[str] = field(default_factory=set)
    """In lower case, the names of items that were written from a query's result."""
    listed_names: set[str] = field(default_factory=set)
    """Those that were written from a list of columns, of which only some have their names from the data."""


def marked(text: TaintedSql, answer_to: Callable[[Question], Answer], dialect: str) -> Marked:
    def live(questions: Iterable[Question]) -> list[Question]:
        return [q for q in questions if answer_to(q).flow.edges or answer_to(q).flow.unknown]

    spans = [span for span in set(text.spans) if live(span.taint.values | span.taint.choices)]
    if not spans:
        return Marked(text.sql)
    tokens = tokenize(text.sql, dialect) or []
    reach = SpanReach(text.sql, tokens)
    result = Marked(text.sql)
    uses: dict[tuple[Place, bool], set[tuple[Question, bool]]] = {}
    for span in spans:
        for reached in reach.of(span) if tokens else [Reached(ANYWHERE)]:
            for question in live(span.taint.values | span.taint.choices):
                is_names = answer_to(question).is_names
                (result.listed_names if is_names else result.names).update(filter(None, [reached.name]))
                if is_names and reached.place.part == Part.SEPARATOR:
                    continue  # a column that is a key bears on the rows by its own edge
                spares_copies = is_names and not reached.is_literal
                uses.setdefault((reached.place, spares_copies), set()).add(_use(span, reached, question))

    additions: dict[int, list[str]] = {}
    for ((select, part, number), spares_copies), used in uses.items():
        flows = (
            answer_to(q).flow if is_operand else answer_to(q).flow.through(CONDITIONAL)
            for q, is_operand in used
        )
        first_source = number if part == Part.SOURCE and select and not select.has_pivot else 0
        influence = Influence(_TARGETS[part], combine(flows), first_source, spares_copies)
        if select and select.ends:
            result.influences[alias := f"weir_influence_{len(result.influences)}"] = influence
            end = tokens[select.ends[min(number, len(select.ends) - 1) if part == Part.ITEM else 0]].end + 1
            additions.setdefault(end, []).append(f", 0 as {alias} ")
        else:
            result.overall.append(influence)
    ends = sorted(additions)
    pieces = [
        text.sql[start:end] + "".join(additions[end]) for start, end in zip([0, *ends], ends, strict=False)
    ]
    result.sql = "".join(pieces) + text.sql[ends[-1] if ends else 0 :]
    return result


def _use(span: Span, reached: Reached, question: Question) -> tuple[Question, bool]:
    """Pair a question with whether its answer is an operand there. Otherwise it only chooses."""
    return question, reached.is_operand and reached.place.part == Part.ITEM and question in span.taint.values
