"""The project's tables and checks as Dagster specs."""

import json
import textwrap
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from orchestration.core.project import Node
from orchestration.defs.check_events import STATUS_CHECK
from orchestration.defs.partitions import partitions
from orchestration.project.meta import nested
from orchestration.runs.dagster_sync.asset_keys import claim_keys
from orchestration.runs.session import Session


def is_external(node: Node) -> bool:
    """Whether something other than weir makes this table, as it does any source but landing's."""
    return node.origin not in (None, "landing")


class Specs:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._nodes = session.project.nodes
        self._entries = json.loads((session.loader.folder / "entries.json").read_bytes())
        self._translator = DagsterDbtTranslator()
        self.partitions = partitions(session)
        wanted = {name: node.asset_key for name, node in self._nodes.items()}
        own = {name: key for name, key in wanted.items() if not is_external(self._nodes[name])}
        self._keys = wanted | claim_keys(session.workspace, own, session.project.settings["asset_prefix"])
        self.assets = {name: self._asset(node) for name, node in self._nodes.items()}

    @property
    def checks(self) -> list[dg.AssetCheckSpec]:
        description = "Passes while the table is published and current. Its result says why it is not."
        statuses = [
            dg.AssetCheckSpec(STATUS_CHECK, asset=self.assets[name].key, description=description)
            for name, node in self._nodes.items()
            if not is_external(node)
        ]
        return statuses + [
            dg.AssetCheckSpec(
                check.name,
                asset=self.assets[check.model].key,
                description=check.description or None,
                # The op that builds an external source's readers evaluates its checks, so it cannot wait for them.
                blocking=check.blocking and not is_external(self._nodes[check.model]),
                partitions_def=self.assets[check.model].partitions_def if check.by_period else None,
            )
            for check in self._session.check_specs
        ]

    def _asset(self, node: Node) -> dg.AssetSpec:
        code = (
            f"#### Raw {node.language.upper()}\n\n{textwrap.indent(node.raw_code, '    ')}"
            if node.raw_code
            else ""
        )
        return dg.AssetSpec(
            dg.AssetKey(self._keys[node.name]),
            deps=[self._dependency(node, self._nodes[name]) for name in node.parents],
            description="\n\n".join(filter(None, [node.description, code])) or None,
            metadata=self._metadata(node),
            code_version=node.rule or None,
            partitions_def=self.partitions[node.grain] if node.period else None,
            kinds={self._session.project.profile.engine, "file" if node.is_source else "dbt"},
            skippable=True,
            **self._from_dagster_dbt(node),
        )

    def _dependency(self, node: Node, parent: Node) -> dg.AssetDep:
        if not (node.lookback and parent.period):
            return dg.AssetDep(dg.AssetKey(self._keys[parent.name]))
        # An op has one mapping for each parent, so Dagster is told the longest of its readers' lookbacks.
        longest = max(self._nodes[name].lookback for name in self._session.project.children[parent.name])
        mapping = dg.TimeWindowPartitionMapping(
            start_offset=-longest, allow_nonexistent_upstream_partitions=True
        )
        return dg.AssetDep(dg.AssetKey(self._keys[parent.name]), partition_mapping=mapping)

    def _from_dagster_dbt(self, node: Node) -> dict[str, Any]:
        """Give the group, owners, tags and automation that dagster-dbt would. The default group is the folder."""
        folder = node.name.split(".")[0] if node.is_source else node.path.split("/")[-2]
        default_group = "".join(c if c.isascii() and c.isalnum() else "_" for c in folder)
        entry = self._entries["nodes"].get(node.unique_id)
        if entry is None:
            return {"group_name": default_group}
        entry = entry | {"group": self._entries["groups"].get(entry.get("group"))}
        return {
            "group_name": self._translator.get_group_name(entry) or default_group,
            "owners": self._translator.get_owners(entry),
            "tags": self._translator.get_tags(entry),
            "automation_condition": None if node.is_source else self._automation(entry),
        }

    def _automation(self, entry: dict[str, Any]) -> dg.AutomationCondition | None:
        """A policy that is no mapping would stop dagster-dbt. weir reports it with the project's problems."""
        is_mapping = isinstance(nested(entry["meta"], "dagster", "auto_materialize_policy"), dict)
        return self._translator.get_automation_condition(entry) if is_mapping else None

    def _metadata(self, node: Node) -> dict[str, Any]:
        table = self._session.ledger.tables.get(node.name)
        types = dict(table.columns if table else [])
        described: dict[str, dict[str, Any]] = {name: {} for name in types}
        columns = [
            dg.TableColumn(
                name, types.get(name) or declared.get("data_type") or "?", declared.get("description")
            )
            for name, declared in (described | node.columns).items()
        ]
        metadata = {
            "dagster/table_name": f"{self._session.project.profile.catalog}.{node.schema}.{node.identifier}",
            "dagster/column_schema": dg.TableSchema(columns) if columns else None,
            "file": node.path,
            "materialized": node.materialized,
            "period_column": node.period,
            "lookback": node.lookback,
        }
        return {key: value for key, value in metadata.items() if value}
