"""Records what a node's Jinja asks of dbt's adapter as dbt compiles it, and gives the same answers again."""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest.mock import patch

from dbt.compilation import Compiler
from dbt.context.providers import RuntimeDatabaseWrapper

from orchestration.project.jinja.rendered import Question

_ASK_NOTHING = frozenset({"quote", "quote_as_configured", "quote_seed_column", "convert_type"})
_thread = threading.local()


class NotReplayable(Exception):
    """The template does something that can't be done again without an effect, or that is not understood."""


@dataclass
class Tape:
    """One compilation of one node."""

    node: Any
    context: dict[str, Any] = field(default_factory=dict)
    sql: str = ""
    """As it was rendered, without the ephemeral models that dbt then adds."""
    questions: list[Question] = field(default_factory=list)
    answers: dict[str, list[Any]] = field(default_factory=dict)

    def record(self, name: str, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        # The adapter may render macros of its own to answer.
        with _answered_by(None):
            answer = method(*args, **kwargs)
        self.answers.setdefault(_key(name, args, kwargs), []).append(_unshared(answer))
        if (question := _question(name, args, kwargs)) and question not in self.questions:
            self.questions.append(question)
        return answer


class Playback:
    """Answers from a tape, with no database. `heard` gets each question that is asked again."""

    def __init__(self, tape: Tape) -> None:
        self._answers = {key: list(answers) for key, answers in tape.answers.items()}
        self.heard: list[Question] = []

    def playing(self) -> contextlib.AbstractContextManager[None]:
        return _answered_by(self._answer)

    def _answer(self, name: str, _method: object, *args: Any, **kwargs: Any) -> Any:
        answers = self._answers.get(_key(name, args, kwargs))
        if not answers or name == "add_query":  # its answer is a cursor, which has moved on
            raise NotReplayable(f"adapter.{name}() was not asked this")
        self.heard += filter(None, [_question(name, args, kwargs)])
        return _unshared(answers.pop(0) if len(answers) > 1 else answers[0])


@contextlib.contextmanager
def recording(keep: Callable[[Tape], None]) -> Iterator[None]:
    """Give `keep` the tape of each compilation that asks a question. dbt has no event for any of this."""
    compile_code, create_context = Compiler._compile_code, Compiler._create_node_context
    adapters_own = RuntimeDatabaseWrapper.__getattr__

    def recorded_compile(compiler: Any, node: Any, *args: Any, **kwargs: Any) -> Any:
        tape = _thread.tape = Tape(node)
        with _answered_by(tape.record):
            compiled = compile_code(compiler, node, *args, **kwargs)
        if tape.questions:
            tape.sql = compiled.compiled_code or ""
            keep(tape)
        return compiled

    def kept_context(compiler: Any, *args: Any, **kwargs: Any) -> Any:
        context = _thread.tape.context = create_context(compiler, *args, **kwargs)
        return context

    def routed(wrapper: Any, name: str) -> Any:
        found, answer = adapters_own(wrapper, name), getattr(_thread, "answer", None)
        is_asking = callable(found) and name not in _ASK_NOTHING
        return partial(answer, name, found) if answer and is_asking else found

    with (
        patch.object(Compiler, "_compile_code", recorded_compile),
        patch.object(Compiler, "_create_node_context", kept_context),
        patch.object(RuntimeDatabaseWrapper, "__getattr__", routed),
    ):
        yield


@contextlib.contextmanager
def _answered_by(answer: Callable[..., Any] | None) -> Iterator[None]:
    before, _thread.answer = getattr(_thread, "answer", None), answer
    try:
        yield
    finally:
        _thread.answer = before


def _key(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    return repr((name, args, kwargs))


def _unshared(answer: Any) -> Any:
    """A template may change a list of columns that it is given."""
    return copy.copy(answer) if isinstance(answer, list) else answer


def _question(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Question | None:
    """None for a call whose answer no row of a table can change, such as whether a relation exists."""
    if name in ("execute", "add_query"):
        return Question(sql=str(args[0] if args else kwargs["sql"]))
    if name == "rename_relation":
        old, new = (*args, *(kwargs[key] for key in ("from_relation", "to_relation") if key in kwargs))
        return Question(sql=f"alter table {old} rename to {new}")
    if name == "get_columns_in_relation":
        return Question(table=str(getattr(args[0] if args else kwargs["relation"], "identifier", None) or ""))
    return Question() if name.startswith("get_") and "column" in name else None
