"""One invocation of dbt on some of a project's nodes, which weir steers while it runs."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from orchestration.core.cancelling import stop_if_cancelled
from orchestration.errors import BuildError
from orchestration.project import dbt_patches, messages
from orchestration.project.manifest import SELECTED, Edits
from orchestration.project.reports import Report
from orchestration.project.runner import Dbt, RunContext

_SELECTION = ("--select", f"tag:{SELECTED}", "--indirect-selection", "empty")


class EventKind(StrEnum):
    """The events of dbt's that weir acts on, by dbt's names for them."""

    EXECUTING = "NodeExecuting"
    """The node is compiled, and its materialization is about to run."""
    QUERY = "SQLQuery"
    BATCH_FAILED = "GenericExceptionOnRun"
    FINISHED = "NodeFinished"
    HOOK_FINISHED = "LogHookEndLine"


_KINDS = {kind.value: kind for kind in EventKind}


@dataclass(frozen=True)
class Event:
    kind: EventKind
    unique_id: str
    text: str = ""
    """The SQL of a query, the error of a batch, or the status of a node that has finished."""


OnEvent = Callable[[Event], None]
"""It is called on the node's thread, and an error that it raises fails the node."""


@dataclass
class NodeOutcome:
    """What dbt says of one node."""

    status: str
    message: str
    failures: int = 0
    sql: str | None = None


class Invocation:
    """Within its `with` block the nodes are selected, and `edits` may change them and any other."""

    def __init__(
        self,
        dbt: Dbt,
        selected: Iterable[str],
        raw_code: Mapping[str, str] | None = None,
        context: RunContext | None = None,
        changes: Iterable[Callable[[Edits], None]] = (),
    ) -> None:
        """`raw_code` stands in for the code of the nodes whose unique ids it has. `changes` are made on entry."""
        self._changes = changes
        self.dbt, self.selected = dbt, list(selected)
        self.edits = Edits(dbt.manifest)
        self._raw_code, self._context = raw_code or {}, context or RunContext()
        self._listener: dbt_patches.Listener | None = None
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            stack.callback(self.edits.undo)
            self.edits.select(self.selected, self._raw_code)
            for change in self._changes:
                change(self.edits)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def listen(self, listener: dbt_patches.Listener) -> None:
        """Tell the listener what each node reads."""
        self._listener = listener
        self._stack.enter_context(dbt_patches.reporting_to(listener))

    def defer_end_hooks(self, results: list[Any]) -> None:
        """Put dbt's results in the list, in place of running the end hooks on them."""
        self._stack.enter_context(dbt_patches.end_hooks_deferred(results))

    def give_end_hooks(self, results: list[Any]) -> None:
        """Run the end hooks on an earlier invocation's results as well as this one's."""
        self._stack.enter_context(dbt_patches.end_hooks_given(results))

    def run(
        self, command: str, database: Path | None, on_event: OnEvent = lambda _: None
    ) -> dict[str, NodeOutcome]:
        """Run `build`, `run`, `test` or `compile` on a candidate, and return the outcomes by unique id.

        `database` is the candidate's file. If it has none, the nodes must have been pointed at its schemas.
        """
        context, workspace = self._context, self.dbt.workspace
        flags = [] if database else ["--cache-selected-only"]
        flags += ["--threads", str(context.threads)] if context.threads else []
        flags += ["--full-refresh"] if context.full_refresh and command in ("run", "build") else []
        with dbt_patches.compiling_past_errors():
            invoked = self.dbt.invoke(
                [command, *_SELECTION, *flags], database, context, self._relay(on_event)
            )
        if invoked.exception is not None:
            raise BuildError(
                f"dbt stopped: {messages.clean(str(invoked.exception))}",
                place=workspace.shown(self.dbt.folder / "logs" / "dbt.log"),
                fix="Correct it and run again. Nothing was published.",
            )
        outcomes = {}
        for result in invoked.result.results:  # type: ignore[union-attr]
            outcome = outcomes[result.node.unique_id] = _outcome(result, messages.clean(result.message or ""))
            self.dbt.reports[result.node.unique_id] = Report.of(result)
            if result.node.resource_type == "operation" and outcome.status == "error":
                raise BuildError(
                    f"A hook failed: {outcome.message}",
                    place=workspace.shown(workspace.project_dir / "dbt_project.yml"),
                    fix="Correct the hook and run again. Nothing was published.",
                )
        return outcomes

    def compile_unbuilt(self) -> dict[str, NodeOutcome]:
        """Compile the nodes against an empty database. Messages are as dbt gives them."""
        arguments = "compile", *_SELECTION, "--no-populate-cache"
        with dbt_patches.compiling_past_errors():
            invoked: Any = self.dbt.read(
                *arguments, allows_failures=True, callback=self._relay(lambda _: None)
            )
        return {result.node.unique_id: _outcome(result, result.message) for result in invoked.result.results}

    def _relay(self, on_event: OnEvent) -> Callable[[Any], None]:
        def relay(event: Any) -> None:
            if event.info.name == "ConcurrencyLine":
                self.edits.hide_selection()
            if (kind := _KINDS.get(event.info.name)) is None:
                return
            if kind in (EventKind.EXECUTING, EventKind.QUERY, EventKind.FINISHED):
                stop_if_cancelled()
            unique_id, text = event.data.node_info.unique_id, ""
            match kind:
                case EventKind.QUERY:
                    text = event.data.sql
                    if self._listener and not dbt_patches.is_looking_up():
                        self._listener.statement(unique_id, text)
                case EventKind.BATCH_FAILED:
                    text = messages.clean(event.data.exc.removeprefix("Exception on worker thread. "))
                case EventKind.FINISHED:
                    text = event.data.run_result.status
            on_event(Event(kind, unique_id, text))

        return relay


def _outcome(result: Any, message: str) -> NodeOutcome:
    sql = getattr(result.node, "compiled_code", None)
    return NodeOutcome(str(result.status), message, result.failures or 0, sql)
