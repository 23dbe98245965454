"""Lists the models that were edited, and says which edits provably changed no row."""

from difflib import unified_diff

from orchestration.runs.change_review.results import Edit
from orchestration.runs.change_review.version import ProjectVersion, rule_changed


def find_edits(before: ProjectVersion, after: ProjectVersion, code_only: ProjectVersion | None) -> list[Edit]:
    edits = []
    for name, table in after.tables.items():
        if name not in before.tables or table.kind in ("source", "seed"):
            continue
        old, new = before.outline.model(name).code, after.outline.model(name).code
        patch = _patch(old, new) if old is not None and new is not None else []
        if rule_changed(before, after, name):
            effect, detail = _effect(name, before, after, code_only)
            if old is not None and old == new:
                detail = "; ".join(
                    filter(None, [detail, "a macro, variable or setting changed, not its file"])
                )
        elif patch:
            effect, detail = "none", "its logic is the same"
        else:
            continue
        edits.append(Edit(name, after.outline.model(name).path, effect, detail, patch))
    return edits


def _patch(old: str, new: str) -> list[str]:
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))
    return ["@@" if line.startswith("@@") else line for line in lines[3:]]


def _effect(
    name: str, before: ProjectVersion, after: ProjectVersion, code_only: ProjectVersion | None
) -> tuple[str, str | None]:
    table, built = after.tables[name], code_only or after
    if not table.stored:
        return "unknown", "it has no table to compare"
    if table.keeps_history and table.rules.keys() != {table.first_rule}:
        return "unknown", "it keeps its earlier rows, so a full refresh may change more"
    if before.checksum(name) != built.checksum(name):
        moved = [p for p in table.parents if before.checksum(p) != built.checksum(p)]
        return (
            ("unknown", "its inputs changed too, so its own effect is unknown")
            if moved
            else ("changed", None)
        )
    if not table.rows:
        return "unknown", "it has no rows to compare"
    if len(table.rules) > 1:
        return "unknown", "only some of its periods were built with it"
    if before.checksum(name) != after.checksum(name):
        return "none", f"its {before.tables[name].rows} rows are the same when built on the earlier data"
    return "none", f"all {table.rows} rows are the same" if table.rows > 1 else "its one row is the same"
