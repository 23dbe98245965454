"""An incremental model's next run on the same data, as a query of the table that it would leave."""

from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.core.project import Node
from orchestration.runs.candidate import Candidate
from orchestration.runs.settle import replacement_key
from orchestration.sql import ident


@dataclass(frozen=True)
class NextRun:
    sql: str
    """What the model compiles to when `is_incremental()` is true."""
    relation: str
    columns: Columns
    """With their types as the engine names them."""
    key: list[str]
    """Empty if the run only appends."""

    def table_after(self, sql: str) -> str:
        typed = ", ".join(f"cast({ident(name)} as {type_}) as {ident(name)}" for name, type_ in self.columns)
        incoming = f"select {typed} from (\n{sql}\n) as incoming"
        same = " and ".join(f"incoming.{ident(name)} = kept.{ident(name)}" for name in self.key)
        stays = f" where not exists (select 1 from ({incoming}) as incoming where {same})" if same else ""
        return f"select * from {self.relation} as kept{stays} union all {incoming}"


def next_run(baseline: Candidate, node: Node, columns: Columns) -> NextRun | str:
    """Describe the run, or say why it cannot be replayed."""
    renderings = baseline.rendered.get(node.unique_id, [])
    if len(renderings) < 2:
        return "its hooks or its settings keep weir from compiling a second run"
    strategy = node.config.get("incremental_strategy")
    key = replacement_key(node, baseline.ledger.tables[node.name])
    has_no_key = not node.config.get("unique_key") and strategy in (None, "default", "delete+insert", "merge")
    merges_some = any(setting.startswith("merge_") for setting in node.config)
    if merges_some or not (key or has_no_key or strategy == "append"):
        return "its strategy does more than add rows or replace them by key"
    typed = [(name, baseline.database.type(type_)) for name, type_ in columns]
    return NextRun(renderings[-1].text.sql, node.relation, typed, key)
