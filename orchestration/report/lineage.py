"""Lineage's sections of `weir report`."""

import json
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestration.core import graph
from orchestration.lineage.audit import audit_trail
from orchestration.lineage.field_graph import DOCUMENT

if TYPE_CHECKING:
    from orchestration.runs.session import Session

Block = dict[str, Any]
_HERE = Path(__file__).with_name("templates")


def sections(session: "Session") -> list[dict[str, Any]]:
    if DOCUMENT not in session.ledger.documents:
        return []
    trail = audit_trail(session.workspace, session.ledger)
    lineage = {
        "id": "lineage",
        "title": "Field lineage",
        "blocks": _lineage(trail),
        "style": (_HERE / "lineage.css").read_text(encoding="utf-8"),
        "script": (_HERE / "lineage.js").read_text(encoding="utf-8"),
    }
    return [lineage, {"id": "release", "title": "Release", "blocks": _release(trail)}]


def _table(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> list[Block]:
    cells = list(rows)
    return [{"heading": title}, {"table": {"header": header, "rows": cells}}] if cells else []


def _lineage(trail: dict[str, Any]) -> list[Block]:
    edges = ((e["input"], e["output"], e["subtype"], "declared" * e["declared"]) for e in trail["edges"])
    folded = [_answer(answer) for answer in trail["impact"]]
    folded.append(
        (f"All {len(trail['edges'])} edges", _table("", ["Input", "Output", "Type", ""], edges)[1:])
    )
    return [
        {"text": f"Generation {trail['generation']}: {trail['coverage']['summary']}."},
        {"html": _field_graph(trail)},
        *_table(
            "Unknown outputs",
            ["Field", "Owner", "Lineage stops at", "Why"],
            (
                (u["field"], u["owner"] or "no owner", u["origin"].rpartition(".")[0], u["reason"])
                for u in trail["unknown"]
            ),
        ),
        {"heading": "Answers and edges"},
        *({"details": {"summary": summary, "blocks": blocks}} for summary, blocks in folded),
    ]


def _answer(answer: dict[str, Any]) -> tuple[str, list[Block]]:
    is_upstream = answer["direction"] == "upstream"
    arrow = " ← " if is_upstream else " → "
    fields = ((f["field"], ", ".join(f["via"]), arrow.join(f["path"])) for f in answer["fields"])
    made_by = (
        (m["table"], m["generation"], m["run_id"], m["rule_version"]) for m in answer.get("made_by", ())
    )
    blocks = [
        *_table("Fields", ["Field", "Via", "Path"], fields),
        *_table("Unknown", ["Field", "Owner"], ((u["field"], u["owner"]) for u in answer["unknown"])),
        *_table("Checks", ["Check", "Model"], ((c["name"], c["model"]) for c in answer.get("checks", ()))),
        *_table(
            "Consumers", ["Exposure", "Owner"], ((c["name"], c["owner"]) for c in answer.get("consumers", ()))
        ),
        *_table("Made by", ["Table", "Generation", "Run", "Rule version"], made_by),
    ]
    return f"What {answer['field']} {'comes from' if is_upstream else 'affects'}", blocks


def _release(trail: dict[str, Any]) -> list[Block]:
    gate = (
        (
            c["name"],
            c["model"],
            "passed" if c["passed"] else "FAILED" if c["blocking"] else "unknown",
            c["detail"],
        )
        for c in trail["gate"]
    )
    access = (
        (d["audience"], f"{d['model']}.{d['column']}", "allowed" if d["allowed"] else "withheld", d["reason"])
        for d in trail["access"]
    )
    reviews = (
        (
            r["subject"],
            r["kind"],
            r["rule_version"],
            *((r["review"] or {}).get(k) for k in ("by", "date", "reason")),
        )
        for r in trail["reviews"]
    )
    runs = (
        (
            r["run_id"],
            r["outcome"],
            r["generation"],
            "current lineage" * r["current"] or ", ".join(r["blocked_by"]),
        )
        for r in reversed(trail["runs"])
    )
    return [
        *_table("Lineage gate", ["Check", "Model", "Result", "Detail"], gate),
        *_table("Access decisions", ["Audience", "Column", "Decision", "Why"], access),
        *_table("Reviews", ["Subject", "Kind", "Rule version", "By", "Date", "Reason"], reviews),
        *_table("Runs", ["Run", "Outcome", "Generation", "Note"], runs),
    ]


def _field_graph(trail: dict[str, Any]) -> str:
    """Draw tables in layers by depth, each column a button. The script draws the chosen one's edges."""
    unknown = {entry["field"]: entry for entry in trail["unknown"]}
    data = {
        "edges": [[e["input"], e["output"], e["subtype"], e["declared"]] for e in trail["edges"]],
        "reads": {table["name"]: table["reads"] for table in trail["tables"]},
        "unknown": {field: [entry["owner"], entry["origin"]] for field, entry in unknown.items()},
    }
    bands = "".join(_band(tables, unknown) for tables in _connected(trail["tables"]))
    return (
        f'<div id="field-graph" data-graph="{escape(json.dumps(data))}">'
        '<p class="legend">Choose a field. <span class="up">It comes from these,</span> '
        '<span class="down">affects these,</span> <span class="maybe">and may affect these.</span> '
        "A solid edge carries a value; a dashed one decides rows.</p>"
        f'<div class="scroll"><div class="canvas"><svg aria-hidden="true"></svg>{bands}</div></div>'
        '<div class="answer" aria-live="polite"></div></div>'
    )


def _connected(tables: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Group the tables that have edges between them, each in build order."""
    reads = {table["name"]: table["reads"] for table in tables}
    reads = graph.restrict(reads, reads)
    neighbours = {name: [*reads[name], *readers] for name, readers in graph.invert(reads).items()}
    groups = []
    while tables:
        names = graph.reach(neighbours, [tables[0]["name"]])
        groups.append([table for table in tables if table["name"] in names])
        tables = [table for table in tables if table["name"] not in names]
    return groups


def _band(tables: list[dict[str, Any]], unknown: dict[str, Any]) -> str:
    depth = graph.depths({table["name"]: table["reads"] for table in tables})
    layers: dict[int, list[str]] = {}
    for table in tables:
        layers.setdefault(depth[table["name"]], []).append(_card(table, unknown))
    shown = "".join(f'<div class="layer">{"".join(cards)}</div>' for _, cards in sorted(layers.items()))
    return f'<div class="layers">{shown}</div>'


def _card(table: dict[str, Any], unknown: dict[str, Any]) -> str:
    name = escape(table["name"])
    buttons = []
    for column, level in table["columns"].items():
        field = f"{table['name']}.{column}"
        marks = [level] * (level != "public") + ["unknown"] * (field in unknown)
        tags = "".join(f' <small class="{mark}">{mark}</small>' for mark in marks)
        buttons.append(f'<button type="button" data-field="{escape(field)}">{escape(column)}{tags}</button>')
    head = f'<button type="button" class="head" data-field="{name}.*" title="Its rows">{name}</button>'
    return f'<div class="card" data-table="{name}">{head}{"".join(buttons)}</div>'
