"""Queries with their expected edges, in the form that cases.txt describes."""

from orchestration.lineage.edges import ROWS


def read_cases(path):
    """Pairs of a query and its `labels`."""
    blocks = [block.splitlines() for block in path.read_text().split("\n\n")[1:]]
    return [(sql, dict(map(_label, lines))) for sql, *lines in blocks]


def _label(line):
    name, arrow, edges = line.partition(" <-")
    return (name, set(edges.split())) if arrow else (name.removesuffix(" ?"), "?")


def labels(traced):
    def short(edges):
        return {f"{e.table[0]}.{e.column}:{e.subtype[0]}" for e in edges if e.column != ROWS}

    found = {name: short(edges) for name, edges in traced.fields.items()} | dict.fromkeys(traced.unknown, "?")
    return found | ({"rows": short(traced.rows)} if short(traced.rows) else {})
