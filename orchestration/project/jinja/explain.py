"""Explains the SQL that dbt compiled in one invocation, by replaying the templates that asked the database."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace

from dbt.compilation import inject_ctes_into_sql
from dbt_common.exceptions import CompilationError

from orchestration.project.jinja.rendered import Fork, Question, Rendered, Span, TaintedSql
from orchestration.project.jinja.replay import Branch, Replay
from orchestration.project.jinja.tape import Tape, recording
from orchestration.project.runner import Dbt

_SELECT = re.compile(r"\bselect\b", re.IGNORECASE)
_BOUNDARY = re.compile(r"/\*weir:(\d+)\*/")


class Explainer:
    def __init__(self, dbt: Dbt, logical: Callable[[str], str]) -> None:
        """`logical` rewrites compiled SQL in the project's own names."""
        self._dbt, self._logical = dbt, logical
        self._tapes: dict[str, Tape] = {}
        self._ephemerals: dict[str, TaintedSql] = {}

    def recording(self) -> contextlib.AbstractContextManager[None]:
        return recording(lambda tape: self._tapes.__setitem__(tape.node.unique_id, tape))

    def forget(self, unique_id: str) -> None:
        """Free a node's tape, which holds its whole Jinja context."""
        if unique_id in self._tapes and not self._tapes[unique_id].node.is_ephemeral_model:
            del self._tapes[unique_id]

    def has_queried(self, unique_id: str) -> bool:
        return any(question.sql for tape in self._tapes_of(unique_id) for question in tape.questions)

    def explain(self, unique_id: str, sql: str) -> Rendered | None:
        """Explain a node's compiled SQL, before it runs. None if neither it nor its ephemeral models asked anything."""
        tapes, own = self._tapes_of(unique_id), self._tapes.get(unique_id)
        if not tapes:
            return None
        ephemerals = [tape for tape in tapes if tape is not own]

        def finished(text: TaintedSql, whole: str) -> TaintedSql:
            text = _within(text, whole) or TaintedSql.whole(whole, own.questions if own else [])
            for tape in ephemerals:
                text = text.with_spans(self._ephemeral_spans(tape, whole))
            return self._in_logical_names(text)

        text, branches = _replayed(own) if own else (TaintedSql(sql), [])
        questions = [self._asked(question) for tape in tapes for question in tape.questions]
        fork = self._fork(own, branches, sql, finished) if own else None
        return Rendered(finished(text, sql), questions, fork)

    def _fork(
        self, tape: Tape, branches: list[Branch], sql: str, finished: Callable[[TaintedSql, str], TaintedSql]
    ) -> Fork | None:
        """Render both sides of the condition that chose the query, where there is one and its other side renders."""
        if (branch := _fork_among(branches)) is None:
            return None
        taken, other = (
            _attempt(tape, branch._replace(is_true=way))[1] for way in (branch.is_true, not branch.is_true)
        )
        if not (taken and other):
            return None
        try:
            whole = inject_ctes_into_sql(other.sql, tape.node.extra_ctes)
        except CompilationError:
            return None
        deciding = frozenset(map(self._asked, branch.taint.choosing().choices))
        return Fork(deciding, finished(taken, sql), finished(other, whole))

    def _tapes_of(self, unique_id: str) -> list[Tape]:
        entries = self._dbt.with_ephemerals(self._dbt.node(unique_id)) if self._tapes else []
        return [self._tapes[entry.unique_id] for entry in entries if entry.unique_id in self._tapes]

    def _ephemeral_spans(self, tape: Tape, whole: str) -> list[Span]:
        unique_id, opening = tape.node.unique_id, f"{tape.node.identifier} as (\n"
        if unique_id not in self._ephemerals:
            self._ephemerals[unique_id] = _replayed(tape)[0]
        text = self._ephemerals[unique_id]
        places = [found.start() for found in re.finditer(re.escape(f"{opening}{text.sql}\n)"), whole)]
        if not places and opening in whole:
            return list(TaintedSql.whole(whole, tape.questions).spans)
        return [span.shifted(place + len(opening)) for place in places for span in text.spans]

    def _asked(self, question: Question) -> Question:
        return question._replace(sql=self._logical(question.sql)) if question.sql else question

    def _in_logical_names(self, text: TaintedSql) -> TaintedSql:
        asked = {q: self._asked(q) for span in text.spans for q in span.taint.values | span.taint.choices}
        sql = self._logical(text.sql)
        moved = _moved(text, sql, self._logical)
        if moved is None:
            return TaintedSql.whole(sql, list(asked.values()))
        spans = []
        for span in text.spans:
            values, choices = (
                frozenset(map(asked.__getitem__, q)) for q in (span.taint.values, span.taint.choices)
            )
            taint = replace(span.taint, values=values, choices=choices)
            spans.append(Span(moved[span.start], moved[span.end], taint, span.is_value))
        return TaintedSql(sql, tuple(spans))


def _replayed(tape: Tape) -> tuple[TaintedSql, list[Branch]]:
    """Give a tape's SQL with its spans. If the replay is not the same rendering, all of the SQL is one span."""
    replay, text = _attempt(tape, None)
    if text and text.sql == tape.sql and set(replay.playback.heard) == set(tape.questions):
        return text, replay.branches
    return TaintedSql.whole(tape.sql, tape.questions), []


def _attempt(tape: Tape, forced: Branch | None) -> tuple[Replay, TaintedSql | None]:
    replay, ctes = Replay(tape, forced), list(tape.node.extra_ctes)
    try:
        return replay, replay.render()
    except Exception:
        # A user's template can raise anything, above all in a branch that its answers did not choose.
        return replay, None
    finally:
        if forced:  # a `ref` of an ephemeral model adds to them
            tape.node.extra_ctes = ctes


def _fork_among(branches: list[Branch]) -> Branch | None:
    """Find the largest branch that a query's answer chose, and that holds a SELECT."""
    forks = [
        branch
        for branch in branches
        if _SELECT.search(branch.text) and any(question.sql for question in branch.taint.choosing().choices)
    ]
    return max(forks, key=lambda branch: len(branch.text), default=None)


def _within(text: TaintedSql, whole: str) -> TaintedSql | None:
    """Move a node's spans to its SQL as it is once dbt has put the ephemeral models in, at one place."""
    differences = (at for at, (own, other) in enumerate(zip(text.sql, whole, strict=False)) if own != other)
    place, added = next(differences, len(text.sql)), len(whole) - len(text.sql)
    if whole[place + added :] != text.sql[place:]:
        return None
    spans = (
        span.shifted(added)
        if span.start >= place
        else span._replace(end=span.end + added * (span.end > place))
        for span in text.spans
    )
    return TaintedSql(whole, tuple(spans))


def _moved(text: TaintedSql, renamed: str, rename: Callable[[str], str]) -> dict[int, int] | None:
    """Find where each span's ends are after the renaming, by renaming a copy with a comment at each."""
    ends = sorted({at for span in text.spans for at in span[:2]})
    if renamed == text.sql:
        return {at: at for at in ends}
    pieces = [f"{text.sql[start:at]}/*weir:{at}*/" for start, at in zip([0, *ends], ends, strict=False)]
    parts = _BOUNDARY.split(rename("".join(pieces) + text.sql[ends[-1] if ends else 0 :]))
    moved, length = {}, 0
    for part, at in zip(parts[::2], parts[1::2], strict=False):
        length = moved[int(at)] = length + len(part)
    return moved if "".join(parts[::2]) == renamed and list(moved) == ends else None
