"""Definitions: hashes of all that the project says about how a table, a check or a hook is made.

A rule version names a model's logic for people, and waivers and reviews are tied to it. A definition decides
whether work can be skipped, so it starts from the whole manifest node and leaves out only what is known to be
cosmetic.
"""

import re
from functools import cached_property
from typing import Any

from orchestration.core.project import Definition, Node
from orchestration.core.storage import digest
from orchestration.project import dbt_environment, python_reads
from orchestration.project.fingerprint import files_in
from orchestration.project.reach import ANY, Reach, Reacher, strings_in, texts_in
from orchestration.project.runner import Dbt

_BOOKKEEPING = {
    "created_at", "checksum", "raw_code", "root_path", "build_path", "compiled", "compiled_code",
    "compiled_path", "extra_ctes", "extra_ctes_injected", "unrendered_config", "unrendered_config_call_dict",
    "config_call_dict", "defer_relation", "depends_on", "index", "_event_status", "_pre_injected_sql",
}  # fmt: skip
_COSMETIC = {
    "description", "doc_blocks", "docs", "tags", "meta", "group", "access", "columns", "primary_key", "path",
    "original_file_path", "patch_path", "fqn", "refs", "sources", "metrics", "functions", "deprecation_date",
    "latest_version", "freshness", "time_spine",
}  # fmt: skip
_GRAPH = ("nodes", "sources", "exposures", "metrics", "groups", "semantic_models", "saved_queries")
_ASKING = {
    "run_query",
    "statement",
    "get_relation",
    "load_relation",
    "load_cached_relation",
    "list_relations",
}
_RESULTS = {"results", "schemas", "database_schemas"}
_PROJECT_SETTINGS = ("flags", "dispatch", "quoting")


class Definitions:
    def __init__(self, dbt: Dbt, variables: dict[str, Any]) -> None:
        self._dbt, self._root = dbt, dbt.manifest.metadata.project_name
        internal = {"dbt", f"dbt_{dbt.profile.engine}"}
        macros = sorted(dbt.manifest.macros.values(), key=lambda macro: macro.unique_id)
        self._macros = [macro for macro in macros if macro.package_name not in internal]
        self._dbts_own = {macro.name for macro in macros if macro.package_name in internal}
        self._reacher = Reacher(self._macros, variables, self._root)
        self.looks_around = False
        """Whether some template may find a table by asking the database what there is."""
        self._naming: set[str] = set()

    @property
    def mentioned(self) -> list[str]:
        """In lower case, the words of every template whose SQL is known only when it runs."""
        return sorted({word for text in self._naming for word in re.findall(r"\w+", text.lower())})

    def of_node(self, node: Node, nodes: dict[str, Node], code: object) -> Definition:
        """`code` stands for the node's own text where one compilation shows all of its logic, and is else None."""
        entry = self._dbt.node(node.unique_id)
        config = entry.config.to_dict()
        builders = self._builders(
            f"materialization_{node.materialized}_",
            f"get_incremental_{config.get('incremental_strategy')}_sql",
            f"snapshot_{config.get('strategy')}_strategy",
        )
        around = self._reach(entry, texts_in(_less_cosmetics(config)), builders)
        own = self._reach(entry, self._texts(entry)) if node.language == "sql" else around
        self._note(around, strings_in(_less_cosmetics(config)))
        if code is None or node.language == "python":
            self._note(own, self._texts(entry))
        if code is None:
            code = [
                self._texts(entry),
                self._version(own, entry),
                [nodes[name].relation for name in node.parents],
            ]
        is_documented = any((config.get("persist_docs") or {}).values())
        fields = _fields(entry, everything=is_documented)
        if entry.config.contract.enforced and not is_documented:
            fields["columns"] = [_less_cosmetics(column.to_dict()) for column in entry.columns.values()]
        tools = self._dbt.adapter.tool_versions
        settings = [node.period, node.grain, node.lookback, node.settings.get("trust_lookback"), node.refresh]
        version = digest(code, fields, settings, self._version(around, entry), self._surroundings, tools)
        definition = self._definition(version, own, around)
        definition.own_statements = bool(builders or self._overrides) or any(
            config.get(key) for key in ("pre-hook", "post-hook", "sql_header")
        )
        if node.language == "python" and "transform" not in node.settings:
            definition.unknown = definition.unknown or python_reads.why_unknown(node.raw_code)
        return definition

    def of_check(self, test: Any, *, is_expectation: bool) -> Definition:
        is_unit = test.resource_type == "unit_test"
        builders = self._builders("materialization_unit_" if is_unit else "materialization_test_")
        arguments = getattr(getattr(test, "test_metadata", None), "kwargs", {})
        # dbt renders an argument such as `var('x')` though it has no braces.
        bare = [
            f"{{{{ {text} }}}}" for text in strings_in(arguments) if re.fullmatch(r"\s*\w+\s*\(.+\)\s*", text)
        ]
        texts = self._texts(
            self._dbt.node(test.depends_on.nodes[0]) if is_unit and test.depends_on.nodes else test
        )
        reach = self._reach(test, [*texts, *bare, *texts_in([arguments, test.config.to_dict()])], builders)
        self._note(reach, [*texts, *strings_in(arguments)])
        # An expectation looks its model's period up in the graph, and that is in its rule.
        described = self._version(reach, test, with_graph=not is_expectation)
        tools = self._dbt.adapter.tool_versions
        definition = self._definition(
            digest(texts, _fields(test), described, self._surroundings, tools), reach
        )
        definition.own_statements = bool(builders or self._overrides or test.config.get("sql_header"))
        return definition

    def of_hooks(self, kind: str) -> Definition | None:
        """Of all the `on-run-start` or all the `on-run-end` hooks."""
        hooks = self._hooks(kind)
        if not hooks:
            return None
        reaches = [self._reach(hook, [hook.raw_code]) for hook in hooks]
        for hook, reach in zip(hooks, reaches, strict=True):
            self._note(reach, [hook.raw_code])
        versions = [
            [hook.raw_code, self._version(reach, hook)] for hook, reach in zip(hooks, reaches, strict=True)
        ]
        definition = self._definition(digest(versions), *reaches)
        definition.reads_results = any(reach.words.names & _RESULTS for reach in reaches)
        definition.own_statements = True
        return definition

    def compile_key(self, entry: Any) -> str:
        """A hash of all that a node's compiled SQL depends on, so long as it asks the database nothing."""
        texts = self._texts(entry)
        return digest(texts, _fields(entry), self._version(self._reach(entry, texts), entry))

    def _note(self, reach: Reach, texts: list[str]) -> None:
        self.looks_around |= bool(reach.words.names & _ASKING)
        self._naming.update(texts, reach.macros.values(), strings_in(reach.variables))

    def _hooks(self, kind: str) -> list[Any]:
        nodes = self._dbt.manifest.nodes.values()
        hooks = [node for node in nodes if node.resource_type == "operation" and kind in node.tags]
        return sorted(hooks, key=lambda hook: hook.unique_id)

    def _reach(self, entry: Any, texts: list[str], macros: list[Any] | None = None) -> Reach:
        return self._reacher.reach(texts, entry.package_name, macros or ())

    def _texts(self, entry: Any) -> list[str]:
        return [each.raw_code for each in self._dbt.with_ephemerals(entry)]

    def _builders(self, *prefixes: str) -> list[Any]:
        """The project's own materializations and strategies."""
        return [macro for macro in self._macros if macro.name.startswith(prefixes)]

    @cached_property
    def _overrides(self) -> list[Any]:
        """The macros that stand in for one of dbt's, and so may take part in building anything."""
        searched = {self._root}
        for entry in self._dbt.shadow.config.get("dispatch") or []:
            searched.update(entry.get("search_order") or [] if entry.get("macro_namespace") == "dbt" else [])
        return [
            macro
            for macro in self._macros
            if macro.package_name in searched
            and (name := macro.name.split("__", 1)[-1]) in self._dbts_own
            # Names are in the node, and tests and materializations are reached by those that use them.
            and not name.startswith(("generate_", "test_", "materialization_"))
        ]

    @cached_property
    def _start_hooks(self) -> Definition | None:
        return self.of_hooks("on-run-start")

    @cached_property
    def _surroundings(self) -> str:
        """What can change any query's result: settings, plugins, start hooks and overrides of dbt's macros."""
        dbt = self._dbt
        overrides = self._reacher.reach([], self._root, self._overrides)
        folders = [dbt.workspace.project_dir / folder for folder in dbt.plugin_folders]
        modules = [
            file.read_text(errors="replace")
            for f in folders
            for _, file in files_in(f)
            if file.suffix == ".py"
        ]
        return digest(
            self._start_hooks and self._start_hooks.version,
            self._version(overrides, None),
            [dbt.target.logic(), dbt.target.connection_logic(), modules],
            [dbt.shadow.config.get(key) for key in _PROJECT_SETTINGS],
            dbt_environment.result_flags(),
        )

    def _version(self, reach: Reach, entry: Any, *, with_graph: bool = True) -> str:
        """Of the macros and values that are reached. The environment is watched as it is read."""
        words, target = reach.words, self._dbt.target
        keys = {"name", *target.keys} if ANY in words.target_keys else words.target_keys
        sees_itself = entry is not None and ("model" in words.names or words.reads_config)
        return digest(
            reach.macros,
            reach.variables,
            {key: target.shown_to_jinja(key) for key in keys},
            sees_itself and _fields(entry, everything=True),
            with_graph and "graph" in words.names and self._graph,
        )

    @cached_property
    def _graph(self) -> str:
        parts = [getattr(self._dbt.manifest, name) for name in _GRAPH]
        return digest(
            {
                unique_id: [_fields(entry, everything=True), getattr(entry, "raw_code", None)]
                for part in parts
                for unique_id, entry in part.items()
            }
        )

    def _definition(self, version: str, *reaches: Reach) -> Definition:
        per_run = sorted({name for reach in reaches for name in reach.words.per_run})
        names = {name for reach in reaches for name in reach.words.names}
        return Definition(
            version,
            unknown=f"its Jinja reads {per_run[0]}" if per_run else None,
            asks_database=bool(names & _ASKING),
            reads_target=any(reach.words.target_keys for reach in reaches),
            reads_refresh_flag=bool(names & {"FULL_REFRESH", "should_full_refresh"}),
        )


def _fields(entry: Any, *, everything: bool = False) -> dict[str, Any]:
    fields = {key: value for key, value in entry.to_dict().items() if key not in _BOOKKEEPING}
    if everything:
        return fields
    return _less_cosmetics(fields) | {"config": _less_cosmetics(fields["config"])}


def _less_cosmetics(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in _COSMETIC}
