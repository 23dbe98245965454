"""What is needed to add a test to the project: which YAML describes a table, and how a test names its inputs."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestration.core import graph
from orchestration.project.logic import is_weirs
from orchestration.project.meta import nested
from orchestration.project.runner import Dbt

_NO_ARGUMENTS = {"name", "test_name", "description", "config", "column_name"}
_VARIABLE = re.compile(r"""\bvar\(\s*['"](\w+)['"]\s*(?:,\s*(?:default\s*=\s*)?([^()]*?)\s*\))?""")


@dataclass(frozen=True)
class Reference:
    """A model, seed, snapshot or source, as other code refers to it."""

    unique_id: str
    call: str
    """Such as `ref('orders')`."""
    sql: str
    """What that call compiles to."""
    table_key: str
    is_ephemeral: bool


@dataclass(frozen=True)
class Description:
    """The entry that describes a table, which its file need not have yet."""

    file: Path
    section: str
    name: str
    source: str | None = None
    version: Any = None

    def document(self, entry: dict[str, Any]) -> dict[str, Any]:
        """Make a file's content that has just these keys for the table."""
        entries = [{"name": self.name} | entry]
        return {self.section: [{"name": self.source, "tables": entries}] if self.source else entries}


class Properties:
    def __init__(self, dbt: Dbt) -> None:
        self._dbt, self._manifest = dbt, dbt.manifest
        self._own = dbt.manifest.metadata.project_name
        self.built_in_packages = ("dbt", f"dbt_{dbt.adapter.name}")

    def _file(self, path: str) -> Path:
        return self._dbt.workspace.root / self._dbt.shadow.original(path)

    def description(self, unique_id: str) -> Description | None:
        """Return None for a table of an installed package or of a transform, whose files are not the user's."""
        entry = self._dbt.node(unique_id)
        file = self._file(entry.original_file_path)
        if entry.package_name != self._own or file.is_relative_to(self._dbt.workspace.state_dir):
            return None
        if entry.resource_type == "source":
            return Description(file, "sources", entry.name, entry.source_name)
        package, _, patch = (entry.patch_path or "").partition("://")
        if patch and package != self._own:
            return None
        file = self._file(patch) if patch else file.with_suffix(".yml")
        return Description(file, f"{entry.resource_type}s", entry.name, None, getattr(entry, "version", None))

    def reference(self, unique_id: str) -> Reference:
        entry = self._dbt.node(unique_id)
        if entry.resource_type == "source":
            call = f"source({entry.source_name!r}, {entry.name!r})"
        else:
            names = [entry.package_name] * (entry.package_name != self._own) + [entry.name]
            version = getattr(entry, "version", None)
            call = f"ref({', '.join(map(repr, names))}{'' if version is None else f', v={version!r}'})"
        is_ephemeral = getattr(entry, "is_ephemeral_model", False)
        sql = f"__dbt__cte__{entry.identifier}" if is_ephemeral else entry.relation_name
        return Reference(unique_id, call, sql, f"{entry.schema}.{entry.identifier}".lower(), is_ephemeral)

    def inputs(self, unique_id: str) -> list[Reference]:
        """List what a model refers to itself, which is what its unit test must give."""
        parents = dict.fromkeys(self._dbt.node(unique_id).depends_on.nodes)
        return [self.reference(parent) for parent in parents if parent not in self._manifest.functions]

    def code(self, unique_id: str) -> str:
        """Join a model's template and those of the macros that it calls, dbt's own apart."""
        entry, macros = self._dbt.node(unique_id), self._manifest.macros
        called = graph.reach(
            lambda id_: macros[id_].depends_on.macros if id_ in macros else [], entry.depends_on.macros
        )
        found = (macros[id_] for id_ in sorted(called) if id_ in macros)
        written = (macro.macro_sql for macro in found if macro.package_name not in self.built_in_packages)
        return "\n".join([entry.raw_code, *written])

    def variables(self, unique_id: str) -> dict[str, Any]:
        """Give the value of each `var()` in a model's code: None where it is computed, or may be a secret."""
        declared = self._dbt.shadow.config.get("vars") or {}
        values: dict[str, Any] = {}
        for name, default in _VARIABLE.findall(self.code(unique_id)):
            value = None
            with contextlib.suppress(ValueError, SyntaxError):
                value = (
                    {"true": True, "false": False}[default]
                    if default in ("true", "false")
                    else ast.literal_eval(default)
                )
            for scope in (declared, nested(declared, self._own) or {}, self._dbt.variables):
                value = scope.get(name, value)
            is_given_text = name in self._dbt.variables and not isinstance(value, int | float)
            values[name] = None if is_given_text or "{" in str(value) else value
        return values

    def has_test(self, name: str) -> bool:
        """Whether a package's test, as `package.name`, is installed, or a bare name means the test that weir ships."""
        package, _, test = name.rpartition(".")
        macro = self._manifest.macros.get(f"macro.{package or self._own}.test_{test}")
        return macro is not None and bool(package or is_weirs(macro))

    def plain_dbt_has(self, name: str) -> bool:
        """Whether a test runs under plain dbt, as one of weir's does only if the project has a copy."""
        macro = self._manifest.macros.get(f"macro.{self._own}.test_{name}")
        return macro is None or not self._dbt.shadow.is_added(macro.original_file_path)

    @cached_property
    def nests_arguments(self) -> bool:
        """Whether a generic test's arguments go under `arguments:`."""
        flag = nested(self._dbt.shadow.config, "flags", "require_generic_test_arguments_property")
        if isinstance(flag, bool):
            return flag
        files = (file for file in self._manifest.files.values() if file.project_name == self._own)
        return nests_arguments(getattr(file, "dfy", None) for file in files)

    @property
    def unit_test_names(self) -> set[str]:
        disabled = (entry for entries in self._manifest.disabled.values() for entry in entries)
        return {test.name for test in (*self._manifest.unit_tests.values(), *disabled)}


def nests_arguments(documents: Iterable[Any]) -> bool:
    """Older releases of dbt lack `arguments:`, so a project whose tests all do without it keeps to their form."""
    keys = {key for document in documents for key in _test_keys(document)}
    return "arguments" in keys or keys <= _NO_ARGUMENTS


def _test_keys(value: Any) -> Iterator[str]:
    """Yield the keys that the generic tests in a YAML document are given."""
    for key, item in value.items() if isinstance(value, dict) else ():
        for each in item if isinstance(item, list) else ():
            if key in ("tests", "data_tests") and isinstance(each, dict):
                body = each if "test_name" in each else next(iter(each.values()), {})
                yield from body if isinstance(body, dict) else ()
            else:
                yield from _test_keys(each)
