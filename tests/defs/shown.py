"""What Dagster's UI shows of each table, from the GraphQL queries that its pages send."""

from dataclasses import dataclass

from orchestration.core import periods

_RANGES = "ranges {startKey endKey status}"
_QUERY = f"""{{assetNodes {{
  assetKey {{path}} groupName isMaterializable isPartitioned staleStatus
  assetPartitionStatuses {{... on TimePartitionStatuses {{{_RANGES}}}}}
  assetChecksOrError {{... on AssetChecks {{checks {{
    name partitionStatuses {{... on AssetCheckTimePartitionStatuses {{{_RANGES}}}}}
    executionForLatestMaterialization {{status evaluation {{severity description metadataEntries {{
      label ... on TextMetadataEntry {{text}} ... on TableMetadataEntry {{table {{records}}}}}}}}}}}}}}}}
}}}}"""
_LATEST = """query($keys: [AssetKeyInput!]!) {assetsLatestInfo(assetKeys: $keys) {
  assetKey {path} latestMaterialization {runId timestamp} latestRun {id status endTime}}}"""


@dataclass
class Asset:
    node: dict
    latest: dict

    def partitions(self, status):
        return _within(self.node["assetPartitionStatuses"].get("ranges", []), status)

    @property
    def is_red(self):
        """As the asset graph decides it."""
        if self.node["isPartitioned"]:
            return bool(self.partitions("FAILED"))
        run, done = self.latest["latestRun"], self.latest["latestMaterialization"]
        if not run or run["status"] != "FAILURE":
            return False
        return not done or (done["runId"] != run["id"] and int(done["timestamp"]) <= run["endTime"] * 1000)

    @property
    def checks(self):
        return {check["name"]: check for check in self.node["assetChecksOrError"]["checks"]}

    def overview(self, check):
        """The status, the description and the metadata on a check's Overview, or None if it shows no result."""
        execution = self.checks[check]["executionForLatestMaterialization"]
        evaluation = (execution or {}).get("evaluation")
        if not evaluation:
            return execution and {"status": execution["status"]}
        entries = {e["label"]: e.get("text") or e.get("table") for e in evaluation["metadataEntries"]}
        return (
            entries
            | {"status": execution["status"]}
            | {k: evaluation[k] for k in ("severity", "description")}
        )

    def failing_partitions(self, check):
        statuses = self.checks[check]["partitionStatuses"] or {}
        return _within(statuses.get("ranges", []), "FAILED", "EXECUTION_FAILED")

    @property
    def state(self):
        return (self.overview("weir_status") or {"state": "missing"}).get("state", "unknown")

    @property
    def red_checks(self):
        found = {name: self.overview(name) or {} for name in self.checks if name != "weir_status"}
        return sorted(
            name
            for name, shown in found.items()
            if shown.get("status") == "EXECUTION_FAILED"
            or (shown.get("status"), shown.get("severity")) == ("FAILED", "ERROR")
        )


def _within(ranges, *statuses):
    chosen = (found for found in ranges if found["status"] in statuses)
    return [
        p for r in chosen for p in periods.between(r["startKey"], r["endKey"], periods.grain_of(r["endKey"]))
    ]


def assets(ask):
    """Each asset by its key, given a function that answers a query."""
    nodes = ask(_QUERY)["assetNodes"]
    latest = ask(_LATEST, keys=[node["assetKey"] for node in nodes])["assetsLatestInfo"]
    by_key = {"/".join(info["assetKey"]["path"]): info for info in latest}
    return {(key := "/".join(node["assetKey"]["path"])): Asset(node, by_key[key]) for node in nodes}


def differences(ask, status):
    """Each way in which Dagster disagrees with `weir status`."""
    shown, found = assets(ask), []
    for name, table in status.tables.items():
        layout = status.state.layouts[name]
        asset = shown["/".join(layout.asset_key)]
        if not asset.node["isMaterializable"]:
            continue
        ours = {"state": table.state, "red": table.is_red}
        theirs = {"state": asset.state, "red": asset.is_red}
        if table.is_red and table.periods:
            ours["red periods"], theirs["red periods"] = table.periods, asset.partitions("FAILED")
        if name in status.ledger.tables:
            blocking = [check for check in status.state.checks if check.model == name and check.blocking]
            ours["red checks"], theirs["red checks"] = sorted(c.name for c in blocking), asset.red_checks
            green = set(layout.periods) - set(asset.partitions("FAILED"))
            ours["lost"], theirs["lost"] = set(), green - set(asset.partitions("MATERIALIZED"))
        found += [(name, what, ours[what], theirs[what]) for what in ours if ours[what] != theirs[what]]
    return found
