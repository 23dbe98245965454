"""What a part of a template could do, read from its syntax tree, for the branches that a rendering does not take."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import or_

from jinja2 import nodes

from orchestration.project.jinja.rendered import Shape

MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "popitem", "remove", "clear", "sort", "reverse", "update", "setdefault"}
    | {"add", "discard", "difference_update", "intersection_update", "symmetric_difference_update", "next", "reset"}
)  # fmt: skip
MESSAGES = frozenset({"log", "print", "warn", "raise_compiler_error"})
"""The functions whose text goes to the user, and not into SQL."""

_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(r"'[^']*'|\w+|\S")
_STARTS_CLAUSE = frozenset(
    {"where", "group", "having", "qualify", "order", "limit", "union", "intersect", "except"}
    | {"join", "left", "right", "inner", "full", "cross"}
)
_CLAUSES = (_STARTS_CLAUSE - {"left", "right"}) | {"select", "from", "distinct"}
_ANY_TEXT = Shape.JOINS_LEFT | Shape.JOINS_RIGHT


class Outline:
    """Of some statements or expressions."""

    def __init__(self, body: Sequence[nodes.Node]) -> None:
        self._body = body
        self._nodes = [each for node in body for each in (node, *node.find_all(nodes.Node))]
        self.names = _names(body)
        self.assigns = {n.name for n in self._nodes if isinstance(n, nodes.Name) and n.ctx == "store"}
        self.returns = "return" in self.names
        self.leaves_loop = any(isinstance(node, nodes.Break | nodes.Continue) for node in self._nodes)
        self.stores_results = bool(self.names & {"statement", "store_result", "store_raw_result"})

    @cached_property
    def changes(self) -> set[str]:
        """The variables that may hold a list, a dictionary or a namespace which it changes in place."""
        changed: set[str] = set()
        aliases: list[tuple[set[str], set[str]]] = []
        for node in self._nodes:
            if isinstance(node, nodes.NSRef):
                changed.add(node.name)
            elif isinstance(node, nodes.Getattr) and node.attr in MUTATORS:
                changed |= _names([node.node])
            elif isinstance(node, nodes.Call) and _called(node) not in MUTATORS | MESSAGES:
                # A macro may change what it is given.
                changed |= _names(c for c in node.iter_child_nodes() if c is not node.node) | {_called(node)}
            elif isinstance(node, nodes.Assign):
                aliases.append((_names([node.target]), _names([node.node])))
            elif isinstance(node, nodes.For):
                aliases.append((_names([node.target]), _names([node.iter])))
            elif isinstance(node, nodes.With):
                aliases.append((_names(node.targets), _names(node.values)))
        for _ in aliases:
            changed = changed.union(*(sources for targets, sources in aliases if targets & changed))
        return changed

    @cached_property
    def words(self) -> Shape:
        """Whether its text and its strings hold code, or a clause."""
        shape, depth = Shape.NONE, 0
        for token in _TOKEN.findall(_COMMENT.sub(" ", "".join(_texts(self._body))).lower()):
            depth += (token == "(") - (token == ")")
            shape |= Shape.NONE if token == "," else Shape.CODE
            if (depth <= 0 and token in _CLAUSES) or token in ("unnest", "unlist"):
                shape |= Shape.CLAUSE
        return shape

    @cached_property
    def shape(self) -> Shape:
        """The shape of the text that these statements could write."""
        edges = _edges(self._body)
        return edges | self.words | (Shape.CODE if edges & _ANY_TEXT else Shape.NONE)


def _names(body: Iterable[nodes.Node]) -> set[str]:
    found = (each for node in body for each in (node, *node.find_all(nodes.Name)))
    return {node.name for node in found if isinstance(node, nodes.Name)}


def _called(call: nodes.Call) -> str:
    return call.node.name if isinstance(call.node, nodes.Name) else getattr(call.node, "attr", "")


def _texts(body: Iterable[nodes.Node]) -> Iterator[str]:
    """Yield the template text and the strings that could reach the SQL."""
    for node in body:
        if isinstance(node, nodes.TemplateData):
            yield node.data
        elif isinstance(node, nodes.Const) and isinstance(node.value, str):
            yield f" {node.value} "
        elif not (isinstance(node, nodes.Call) and _called(node) in MESSAGES):
            yield from _texts(node.iter_child_nodes(exclude=("test", "arg")))


def _edges(body: Iterable[nodes.Node]) -> Shape:
    shape = Shape.EMPTY
    for part in map(_edges_of, body):
        left = (shape | part if Shape.EMPTY in shape else shape) & Shape.JOINS_LEFT
        right = (shape | part if Shape.EMPTY in part else part) & Shape.JOINS_RIGHT
        shape = left | right | (shape & part & Shape.EMPTY)
    return shape


def _edges_of(node: nodes.Node) -> Shape:
    if isinstance(node, nodes.Output):
        return _edges(node.nodes)
    if isinstance(node, nodes.If):
        return reduce(or_, map(_edges, (node.body, *(other.body for other in node.elif_), node.else_)))
    if isinstance(node, nodes.For):
        return _edges(node.body) | _edges(node.else_)
    if isinstance(node, nodes.Assign | nodes.AssignBlock | nodes.ExprStmt | nodes.Break | nodes.Continue):
        return Shape.EMPTY
    if isinstance(node, nodes.Call) and _called(node) in MESSAGES:
        return Shape.EMPTY
    if not isinstance(node, nodes.TemplateData | nodes.Const):
        return Shape.ANY_EDGES
    tokens = _TOKEN.findall(_COMMENT.sub(" ", "".join(_texts([node])) or "0").lower())
    if not tokens:
        return Shape.EMPTY
    left = Shape.NONE if tokens[0] == "," or tokens[0] in _STARTS_CLAUSE else Shape.JOINS_LEFT
    return left | (Shape.NONE if tokens[-1] == "," else Shape.JOINS_RIGHT)
