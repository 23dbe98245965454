"""Gives each model its compiled SQL, rule version and definition, compiling only what has changed."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from orchestration.config.yaml import read_dbt_yaml
from orchestration.core.problems import Problem, Problems
from orchestration.core.project import Node
from orchestration.core.storage import digest, read_cache, write_cache
from orchestration.project import dbt_environment, rules
from orchestration.project.compiling import compile_nodes
from orchestration.project.definitions import Definitions
from orchestration.project.runner import Dbt

_CACHE_VERSION = 2
_TRANSFORM_MACROS = "weir_transform_macros"


def is_weirs(macro: Any) -> bool:
    """Whether a macro of the manifest is one that weir ships, or a project's copy of it."""
    return Path(macro.original_file_path).parent.name in ("weir", "weir_macros")


class Logic:
    def __init__(self, dbt: Dbt, problems: Problems) -> None:
        self._dbt, self._problems = dbt, problems
        self._macros = rules.Macros(
            dbt.manifest.macros.values(),
            {"dbt", f"dbt_{dbt.profile.engine}"},
            dbt.manifest.metadata.project_name,
            dbt.adapter.dialect,
        )
        self._variables = self._all_variables()
        self.definitions = Definitions(dbt, self._variables)
        target = [dbt.target.name, dbt.target.get("schema"), dbt.profile.catalog]
        self._context = rules.Context(self._variables, dbt.watched.variables, target)
        nodes = dbt.manifest.nodes.values()
        hooks = sorted(node.raw_code for node in nodes if "on-run-start" in node.tags)
        # A start hook can define what a model calls, and a setting can change what any query returns.
        self.start_hooks = self.template(*hooks, *self._macros.overrides)
        end_hooks = sorted(node.raw_code for node in nodes if "on-run-end" in node.tags)
        every_hook = self.template(*hooks, *self._macros.overrides, *end_hooks)
        self._surroundings = digest(every_hook.version, dbt.target.logic())
        self.uncompiled: dict[str, str] = {}
        """By model: the text that it runs and that `Node.sql` does not show, such as its hooks."""

    def template(self, *texts: str) -> rules.Template:
        return rules.Template(texts, self._macros, self._context)

    def template_of(self, entry: Any, *also: str) -> rules.Template:
        """A node's template, with those of the ephemeral models that it takes in."""
        return self.template(*also, *(each.raw_code for each in self._dbt.with_ephemerals(entry)))

    def template_of_id(self, unique_id: str) -> rules.Template:
        return self.template_of(self._dbt.node(unique_id))

    def is_weirs(self, macro: str) -> bool:
        """Whether a macro of this name is the one that weir ships, and not the project's own."""
        found = self._dbt.manifest.macros.get(f"macro.{self._dbt.manifest.metadata.project_name}.{macro}")
        return found is not None and is_weirs(found)

    def redefines(self, macro: str) -> bool:
        """Whether the project or a package has its own version of one of dbt's macros."""
        macros = self._dbt.manifest.macros.values()
        return any(m.name.split("__", 1)[-1] == macro and m.package_name != "dbt" for m in macros)

    def add_rules(self, models: list[Node], nodes: dict[str, Node]) -> None:
        templates = {
            node.name: self.template_of(self._dbt.node(node.unique_id))
            for node in models
            if node.language == "sql" and node.kind != "seed"
        }
        compiled = [node for node in models if node.name in templates and node.kind != "function"]
        asking = self._compile(compiled, templates, nodes)
        for node in models:
            entry = self._dbt.node(node.unique_id)
            config = rules.config_logic(entry.config.to_dict())
            node.config = json.loads(json.dumps(config, default=str))
            template = templates.get(node.name)
            if node.kind == "seed":
                code: object = self._seed_hash(entry)
            elif template is None:
                # A Python model can read its meta with dbt.config.
                code = [
                    rules.python_logic(node.raw_code),
                    {k: v for k, v in node.meta.items() if k in node.raw_code},
                ]
            elif node.sql is None or template.varies:
                code = [template.version, [nodes[parent].relation for parent in node.parents]]
                code = [code, self._described(node, template, nodes)]
            else:
                code = rules.sql_logic(node.sql, self._dbt.adapter.dialect.name)
            strategy = config.get("incremental_strategy")
            builders = f"{{{{ materialization_{node.materialized}() get_incremental_{strategy}_sql() }}}}"
            settings = json.dumps(config, default=str).replace('\\"', '"')
            hooks = self.template(settings, *self._macros.called_by(builders)).version
            hidden = [hook["sql"] for key in ("pre-hook", "post-hook") for hook in config.get(key, [])]
            hidden += [template.text] if template and node.sql is None else []
            self.uncompiled[node.name] = self.template(*hidden).text
            contract = {name: column["data_type"] for name, column in node.columns.items()}
            enforced = contract if entry.config.contract.enforced else None
            period = [node.period, node.grain, node.lookback] if node.period else None
            node.rule = digest(code, hooks, enforced, period, self._surroundings)
            if node.name in asking:
                node.sql = None
            self._define(node, template, code, nodes)

    def _define(
        self, node: Node, template: rules.Template | None, code: object, nodes: dict[str, Node]
    ) -> None:
        is_shown = template is None or not (node.sql is None or template.varies or node.keeps_history)
        node.definition = self.definitions.of_node(node, nodes, code if is_shown else None)

    def _described(self, node: Node, template: rules.Template, nodes: dict[str, Node]) -> list[object]:
        """What YAML says of the node, or of every node, if the template can read that."""
        readable = [node] if re.search(r"\bmeta(?:_get|_require)?\b|\bmodel\s*[.\[]", template.text) else []
        readable = list(nodes.values()) if re.search(r"\bgraph\s*[.\[]", template.text) else readable
        return [[other.name, other.meta, other.tags, other.columns] for other in readable]

    def _compile(
        self, models: list[Node], templates: dict[str, rules.Template], nodes: dict[str, Node]
    ) -> set[str]:
        """Set each model's `sql`. Returns those whose Jinja turned out to ask the database."""
        path = self._dbt.folder / "compiled.json"
        manifest = self._dbt.manifest
        # A transform's macros are only called by name, so they are in the keys of the models that call them.
        macros = sorted(
            (macro.unique_id, macro.macro_sql)
            for macro in manifest.macros.values()
            if macro.package_name != "dbt" and Path(macro.original_file_path).parts[0] != _TRANSFORM_MACROS
        )
        sources = sorted((s.unique_id, s.relation_name) for s in manifest.sources.values())
        everything = [
            _CACHE_VERSION,
            digest(macros, sources, self._dbt.target.for_candidates(), self._variables),
            [dbt_environment.result_flags(), self._dbt.adapter.tool_versions],
        ]
        known = read_cache(path, everything) or {}
        keys = {
            node.unique_id: digest(
                templates[node.name].exact_version,
                self.definitions.compile_key(self._dbt.node(node.unique_id)),
                [node.relation, node.columns, [nodes[parent].relation for parent in node.parents]],
            )
            for node in models
            if not templates[node.name].introspects
        }
        # A test is compiled only so that its mistakes are found before anything is built.
        tests = (
            entry
            for entry in manifest.nodes.values()
            if entry.resource_type == "test" and entry.config.enabled
        )
        keys |= {
            test.unique_id: self.definitions.compile_key(test)
            for test in tests
            if not self.definitions.of_check(test, is_expectation=False).asks_database
        }
        names = {node.unique_id: node.name for node in nodes.values()}
        missing = [
            unique_id
            for unique_id, key in keys.items()
            if key not in known or known[key]["environment"] != _values_of(known[key]["environment"])
        ]
        for unique_id, compiled in compile_nodes(self._dbt, missing).items():
            if compiled.error:
                tested = getattr(self._dbt.node(unique_id), "attached_node", None)
                name = names.get(unique_id) or names.get(tested or "")
                self._problems.add(Problem.of(name, compiled.error))
                known.pop(keys[unique_id], None)
            else:
                environment = _values_of(compiled.variables)
                known[keys[unique_id]] = {
                    "sql": compiled.sql,
                    "asks": compiled.asks,
                    "environment": environment,
                }
        found = {node.name: known[key] for node in models if (key := keys.get(node.unique_id)) in known}
        if missing:
            write_cache(path, everything, {key: known[key] for key in keys.values() if key in known})
        for name, entry in found.items():
            nodes[name].sql = entry["sql"]
        self._dbt.watch_variables({name for entry in found.values() for name in entry["environment"]})
        return {name for name, entry in found.items() if entry["asks"]}

    def _seed_hash(self, seed: Any) -> str:
        """Hash a seed's file. dbt's own checksum of a large seed is only of its path."""
        with Path(seed.root_path, seed.original_file_path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _all_variables(self) -> dict[str, Any]:
        """Every variable, with those scoped to a package as `package/name`."""
        packages = {macro.package_name for macro in self._dbt.manifest.macros.values()}
        packages |= {node.package_name for node in self._dbt.manifest.nodes.values()}
        found: dict[str, Any] = {}
        for path in sorted(self._dbt.shadow.packages_dir.glob("*/dbt_project.yml")):
            declared = read_dbt_yaml(path, self._dbt.workspace).get("vars") or {}
            found |= _scoped(declared, packages, f"{path.parent.name}/")
        return found | _scoped(self._dbt.shadow.config.get("vars") or {}, packages, "") | self._dbt.variables


def _values_of(variables: Iterable[str]) -> dict[str, str]:
    """Hash the value of each environment variable, as it may be a secret."""
    return {name: digest(os.environ.get(name)) for name in variables}


def _scoped(variables: dict[str, Any], packages: set[str], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if name in packages and isinstance(value, dict):
            flat |= {f"{prefix}{name}/{inner}": item for inner, item in value.items()}
        else:
            flat[f"{prefix}{name}"] = value
    return flat
