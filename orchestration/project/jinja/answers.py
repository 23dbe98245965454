"""Finds the macros through which a model's Jinja asks the database, and what each of them returns."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

from dbt.clients.jinja import MacroGenerator
from dbt.compilation import Compiler

_INCREMENTAL = "macro.dbt.is_incremental"


@dataclass
class _Call:
    name: str
    is_own: bool
    """The macro is the project's, and not a package's."""


@dataclass
class MacroAnswers:
    """A listener for one compilation of one model. A macro is named as a unit test's `overrides` name it."""

    unique_id: str
    built_in: Collection[str]
    """The packages of dbt's own macros, such as `run_query`, whose results no YAML can hold."""
    asking: set[str | None] = field(default_factory=set)
    """None stands for the model's own template."""
    returned: dict[str, list[Any]] = field(default_factory=dict)
    statements: list[str] = field(default_factory=list)
    _calls: list[_Call] = field(default_factory=list)

    def statement(self, unique_id: str, sql: str) -> None:
        if unique_id == self.unique_id:
            self.statements.append(sql)
            self._note_question()

    def lookup(self, unique_id: str, schema: str, name: str) -> None:
        if unique_id == self.unique_id:
            self._note_question()

    def variable(self, unique_id: str, name: str) -> None:
        return

    def _note_question(self) -> None:
        """A package's macro is overridden whole. Of the project's own, as few as can be, so the rest is tested."""
        packaged = (call.name for call in self._calls if not call.is_own)
        name = next(packaged, self._calls[-1].name if self._calls else None)
        if name != _INCREMENTAL:
            self.asking.add(name)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """dbt has no event for a macro's call, so this wraps the macros where a unit test would replace them."""
        create_context = Compiler._create_node_context

        def watched_context(compiler: Any, node: Any, *args: Any, **kwargs: Any) -> Any:
            context = create_context(compiler, node, *args, **kwargs)
            if node.unique_id == self.unique_id:
                packages = [(f"{key}.", value) for key, value in context.items() if type(value) is dict]
                for prefix, macros in [("", context), *(p for p in packages if p[1] is not context)]:
                    for name, macro in macros.items():
                        if isinstance(macro, MacroGenerator):
                            macros[name] = self._watched(prefix + name, macro, node.package_name)
            return context

        with patch.object(Compiler, "_create_node_context", watched_context):
            yield

    def _watched(self, name: str, macro: Any, own_package: str) -> Any:
        if macro.macro.unique_id == _INCREMENTAL:
            name = _INCREMENTAL
        elif macro.macro.package_name in self.built_in:
            return macro

        def call(*args: Any, **kwargs: Any) -> Any:
            self._calls.append(_Call(name, macro.macro.package_name == own_package))
            try:
                value = macro(*args, **kwargs)
            finally:
                self._calls.pop()
            self.returned.setdefault(name, []).append(
                list(value) if isinstance(value, list | tuple) else value
            )
            return value

        return call
