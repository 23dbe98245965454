"""The few places where weir reaches into dbt, which offers no setting or event for them.

Each patch lasts for one invocation. `tests/project/test_dbt_patches.py` pins what they rely on.
"""

import contextlib
import copy
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol
from unittest.mock import patch

from dbt.adapters.base.impl import BaseAdapter
from dbt.context.providers import ModelContext
from dbt.flags import get_flags
from dbt.task.compile import CompileTask
from dbt.task.run import RunTask
from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.events.contextvars import get_node_info

_thread = threading.local()


class Listener(Protocol):
    """Hears what each node or hook reads, just before it does. An error that it raises fails the node."""

    def statement(self, unique_id: str, sql: str) -> None: ...

    def lookup(self, unique_id: str, schema: str, name: str) -> None:
        """Jinja asks whether there is such a relation. The name is `%` for a listing of the schema."""

    def variable(self, unique_id: str, name: str) -> None:
        """Jinja reads an environment variable."""


def without_stack_walks() -> contextlib.AbstractContextManager[object]:
    """For a label in its log, dbt reads the source of every frame of the stack, once for each behaviour flag.

    Under a deep stack, as in a Dagster op or a test, that takes longer than a small build.
    """
    return patch.object(BehaviorFlagRendered, "_default_source", staticmethod(lambda: BaseAdapter.__module__))


def is_looking_up() -> bool:
    """Whether this thread's statement is only dbt's way to answer a lookup."""
    return getattr(_thread, "depth", 0) > 0


@contextlib.contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """dbt answers a lookup from its cache and a variable from its context, with no event for either."""
    get_relation, list_relations = BaseAdapter.get_relation, BaseAdapter.list_relations
    env_var = ModelContext.env_var

    @contextlib.contextmanager
    def looking_up(schema: Any, name: Any) -> Iterator[None]:
        if not is_looking_up() and (unique_id := get_node_info().get("unique_id")):
            listener.lookup(unique_id, str(schema), str(name))
        _thread.depth = getattr(_thread, "depth", 0) + 1
        try:
            yield
        finally:
            _thread.depth -= 1

    def heard_get(adapter: Any, database: Any, schema: Any, identifier: Any) -> Any:
        with looking_up(schema, identifier):
            return get_relation(adapter, database, schema, identifier)

    def heard_list(adapter: Any, database: Any, schema: Any) -> Any:
        with looking_up(schema, "%"):
            return list_relations(adapter, database, schema)

    def heard_env_var(context: Any, var: str, default: Any = None) -> Any:
        if unique_id := get_node_info().get("unique_id"):
            listener.variable(unique_id, var)
        return env_var(context, var, default)

    with (
        patch.object(BaseAdapter, "get_relation", heard_get),
        patch.object(BaseAdapter, "list_relations", heard_list),
        patch.dict(ModelContext._context_members_, env_var=heard_env_var),
    ):
        yield


def pose_as_build() -> None:
    """weir's several invocations are one `dbt build` to a template that reads `flags.WHICH`."""
    object.__setattr__(get_flags(), "WHICH", "build")


def compiling_past_errors() -> contextlib.AbstractContextManager[object]:
    return patch.object(CompileTask, "raise_on_first_error", lambda _: False)


@contextlib.contextmanager
def end_hooks_deferred(held: list[Any]) -> Iterator[None]:
    """Put the invocation's results in `held`, in place of running the end hooks on them."""

    def hold(_task: Any, _adapter: Any, results: list[Any]) -> None:
        # The manifest's own nodes are about to lose their compiled code.
        held.extend(
            replace(r, node=copy.copy(r.node)) for r in results if r.node.resource_type != "operation"
        )

    with patch.object(RunTask, "after_run", hold):
        yield


def end_hooks_given(held: list[Any]) -> contextlib.AbstractContextManager[object]:
    """Run the end hooks on these results as well as the invocation's own."""
    after_run = RunTask.after_run
    return patch.object(
        RunTask, "after_run", lambda task, adapter, results: after_run(task, adapter, [*held, *results])
    )
