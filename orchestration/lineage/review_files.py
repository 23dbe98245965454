"""Writes reviews and impact fixtures into the project's `lineage` folder."""

import re
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.storage import write_atomically
from orchestration.errors import WeirError, did_you_mean, nearest
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.folder import FIXTURES, REVIEWS, folder
from orchestration.lineage.settings import FORMAT


def requirement(graph: FieldGraph, subject: str) -> dict[str, Any]:
    """Find the review that a model's unknown outputs, or a released column, needs."""
    needs = {need["subject"]: need for need in graph.document["reviews"]}
    for name, need in needs.items():
        if name.lower() == subject.lower():
            return need
    fix = "Run `weir run`: it is blocked when a review is due."
    if needs:
        is_misspelt = nearest(subject, needs) and graph.find_table(subject.partition(".")[0]) is None
        fix = did_you_mean(subject, needs) if is_misspelt else "`weir review` lists those that are needed."
    raise WeirError(f"'{subject}' needs no review.", fix=fix)


def record_review(
    workspace: WorkspaceFolder, need: dict[str, Any], by: str, reason: str, clears: list[str]
) -> Path:
    """Write a review. Each version's is a file of its own, so going back to a reviewed rule needs no new one."""
    subject, owner = need["subject"], need["owner"]
    if not by.strip() or not reason.strip():
        raise WeirError("A review needs a reviewer and a reason.", fix="Give --by TEAM and --reason TEXT.")
    if need["kind"] == "unknown" and (owner or "").lower() != by.strip().lower():
        cause = f"Only the owner of {subject} can review its unknown outputs, and "
        if owner is None:
            fix = "Add `owner: <team>` under its meta.weir, and run again."
            raise WeirError(cause + "it has none.", fix=fix)
        raise WeirError(cause + f"that is {owner}.", fix=f"Ask {owner} to record the review.")
    if clears and need["kind"] != "unknown":
        fix = "Leave out --clear. A masking review allows the column to be released; it stays restricted."
        raise WeirError("Only an unknown output can be cleared.", fix=fix)
    for name in clears:
        if name.lower() not in map(str.lower, need["outputs"]):
            raise WeirError(
                f"{subject} has no unknown output '{name}'.", fix=did_you_mean(name, need["outputs"])
            )
    review = {
        "kind": need["kind"],
        "subject": subject,
        "covers": need["covers"],
        "rule_version": need["rule_version"],
        "by": by.strip(),
        "date": date.today(),
        "reason": reason.strip(),
    }
    path = folder(workspace) / REVIEWS / f"{_file_name(subject)}.{need['covers'][:8]}.yml"
    return _write(path, review | ({"clears": clears} if clears else {}))


def record_fixture(workspace: WorkspaceFolder, answer: dict[str, Any], by: str) -> Path:
    """Keep an answer of `weir impact` as a fixture."""
    if not by.strip():
        raise WeirError("A fixture needs a reviewer.", fix="Give --save-fixture TEAM.")
    reaches = {entry["field"]: list(entry["via"]) for entry in answer["fields"]}
    if not reaches:
        fix = "Write one with `does_not_reach` by hand; docs/lineage.md shows how."
        raise WeirError(f"{answer['field']} reaches no field, so a fixture would expect nothing.", fix=fix)
    path = folder(workspace) / FIXTURES / f"{_file_name(answer['field']).replace('.', '_')}.yml"
    if path.exists():
        fix = "Edit it, or delete it first."
        raise WeirError("There is already such a fixture.", place=workspace.shown(path), fix=fix)
    return _write(path, {"field": answer["field"], "reviewed_by": by.strip(), "reaches": reaches})


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text).lstrip(".")


def _write(path: Path, content: dict[str, Any]) -> Path:
    text = yaml.safe_dump({"version": FORMAT, **content}, sort_keys=False, allow_unicode=True, width=110)
    write_atomically(path, text)
    return path
