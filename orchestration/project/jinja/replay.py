"""Renders a template again from its tape, and follows each answer into the text.

dbt's own rendering is the one that runs. This one only explains it, and counts only if it gives the same text.
A branch or a loop that an answer decides taints its text, and all that it or its other branch could have changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jinja2 import Undefined, nodes
from jinja2.runtime import LoopContext

from orchestration.project.jinja.expressions import Closure, Evaluator, Returned, Scope, parsed
from orchestration.project.jinja.rendered import CLEAN, Shape, Taint, TaintedSql
from orchestration.project.jinja.tape import NotReplayable, Tape
from orchestration.project.jinja.values import Text, Value


class Branch(NamedTuple):
    """One `if` that the answers decided."""

    number: int
    """Its place among those, in the order of the rendering."""
    is_true: bool
    taint: Taint = CLEAN
    text: str = ""


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


@dataclass
class _Exits:
    """Of a macro or a loop: what has decided whether it is left early."""

    taint: Taint = CLEAN


class Replay(Evaluator):
    def __init__(self, tape: Tape, forced: Branch | None = None) -> None:
        """The `forced` branch is taken whatever its condition says, and its text gets no span."""
        super().__init__(tape)
        self._template, self._forced = parsed(tape.node.raw_code), forced
        self._macro, self._loop = _Exits(), _Exits()
        self._count = 0
        self.branches: list[Branch] = []

    def render(self) -> TaintedSql:
        with self.playback.playing():
            value = self._captured(self._template.body, Scope())
        return TaintedSql(value.raw, value.spans)

    def invoke(self, macro: Closure, args: list[Value], kwargs: dict[str, Value]) -> Value:
        definition, scope = macro.definition, macro.scope.new_child()
        names = [parameter.name for parameter in definition.args]
        defaults = dict(zip(reversed(names), reversed(definition.defaults), strict=False))
        given = dict(zip(names, args, strict=False)) | kwargs
        scope.update({name: given.pop(name) for name in (*names, "caller") if name in given})
        for name in (name for name in names if name not in scope.maps[0]):
            scope[name] = (
                self.evaluate(defaults[name], scope) if name in defaults else Value(Undefined(name=name))
            )
        rest = args[len(names) :]
        if isinstance(definition, nodes.CallBlock):
            # A `return` in the block leaves the macro that calls it.
            return self._captured(definition.body, scope)
        scope["varargs"] = Value(tuple(value.raw for value in rest), self.heap.taint_of(*rest))
        others = self.heap.own({name: value.raw for name, value in given.items()})
        scope["kwargs"] = Value(others, self.heap.taint_of(*given.values()))
        outer, self._macro, at_start = self._macro, _Exits(), Scope(dict(scope))
        try:
            value = self._captured(definition.body, scope)
        except Returned as returned:
            value = returned.value
        exits, self._macro = self._macro, outer
        if exits.taint:
            self._may_have_changed(exits.taint, definition.body, at_start)
        return value.tainted(exits.taint)

    def decided(self, taint: Taint, body: Sequence[nodes.Node], scope: Scope) -> None:
        outline = self.outline(body)
        self._may_have_changed(taint, body, scope)
        self._macro.taint |= taint if outline.returns else CLEAN

    def _may_have_changed(self, taint: Taint, body: Sequence[nodes.Node], scope: Scope) -> None:
        outline = self.outline(body)
        for raw in (scope[name].raw for name in outline.changes if name in scope):
            if isinstance(raw, Closure):
                self.decided(taint, raw.definition.body, raw.scope)
            else:
                self.heap.may_have_changed(raw, taint)
        if outline.stores_results:
            self.results_may_differ(taint)

    def _captured(self, body: list[nodes.Node], scope: Scope) -> Value:
        text = Text()
        self._run(body, scope, text)
        return text.value()

    def _run(self, body: Sequence[nodes.Node], scope: Scope, text: Text) -> None:
        for node in body:
            match node:
                case nodes.Output():
                    for part in node.nodes:
                        self.write(text, self.evaluate(part, scope))
                case nodes.If():
                    self._if([node, *node.elif_], node.else_, scope, text)
                case nodes.For() if not node.recursive:
                    self._for(node, scope, text)
                case nodes.Assign(target=nodes.Tuple(items=targets), node=nodes.Tuple(items=parts)):
                    for target, each in zip(targets, [self.evaluate(p, scope) for p in parts], strict=True):
                        self._assign(target, each, scope)
                case nodes.Assign():
                    self._assign(node.target, self.evaluate(node.node, scope), scope)
                case nodes.AssignBlock():
                    self._assign(node.target, self._filtered(node, scope), scope)
                case nodes.FilterBlock():
                    self.write(text, self._filtered(node, scope))
                case nodes.ExprStmt():
                    self.evaluate(node.node, scope)
                case nodes.CallBlock():
                    self.write(text, self.call(node.call, scope, caller=Value(Closure(node, scope))))
                case nodes.With():
                    inner = scope.new_child()
                    for target, value in zip(node.targets, node.values, strict=True):
                        self._assign(target, self.evaluate(value, scope), inner)
                    self._run(node.body, inner, text)
                case nodes.Break():
                    raise _Break
                case nodes.Continue():
                    raise _Continue
                case _:
                    raise NotReplayable(f"it has a {type(node).__name__}")

    def _filtered(self, node: nodes.AssignBlock | nodes.FilterBlock, scope: Scope) -> Value:
        def through(last: Any) -> Value:
            if last is None:
                return self._captured(node.body, scope.new_child())
            return self.apply(last, through(last.node), scope)

        return through(node.filter)

    def _assign(self, target: nodes.Node, value: Value, scope: Scope) -> None:
        if isinstance(target, nodes.Name):
            scope[target.name] = value
        elif isinstance(target, nodes.NSRef):
            holder = scope[target.name]
            self.heap.change(holder.raw, holder.taint, self.heap.taint_of(value))
            holder.raw[target.attr] = value.raw
        else:
            taint = self.heap.taint_of(value)
            for part, raw in zip(target.iter_child_nodes(), value.raw, strict=True):
                self._assign(part, Value(raw, taint), scope)

    def _if(self, tests: list[nodes.If], otherwise: list[nodes.Node], scope: Scope, text: Text) -> None:
        first, *later = tests
        test = self.evaluate(first.test, scope)
        is_true, taint = bool(test.raw), self.heap.taint_of(test)
        number, self._count = self._count, self._count + bool(taint)
        forced = self._forced if taint and self._forced and self._forced.number == number else None
        is_true, start = forced.is_true if forced else is_true, text.length
        at_start = Scope(dict(scope) if taint else {})
        try:
            if later and not is_true:
                self._if(later, otherwise, scope, text)
            else:
                self._run(first.body if is_true else otherwise, scope, text)
        finally:
            if taint:
                rest = [*(each.body for each in later), otherwise]
                shape = Shape.NONE
                for body in rest if is_true else [first.body]:
                    shape |= self.outline(body).shape
                text.mark_from(start, CLEAN if forced else taint.choosing(shape))
                whole = [*first.body, *later, *otherwise]
                self._branched(taint.choosing(shape & ~Shape.ANY_EDGES), whole, scope, at_start)
                self.branches.append(Branch(number, is_true, taint, text.since(start)))

    def _branched(self, taint: Taint, body: list[nodes.Node], scope: Scope, at_start: Scope) -> None:
        self.decided(taint, body, at_start)
        outline = self.outline(body)
        for name in outline.assigns:
            scope[name] = self.evaluate(nodes.Name(name, "load"), scope).tainted(taint)
        self._loop.taint |= taint if outline.leaves_loop else CLEAN

    def _for(self, node: nodes.For, scope: Scope, text: Text) -> None:
        items, of_items, deciding = self._items(node, scope)
        outer, self._loop, start = self._loop, _Exits(), text.length
        try:
            for item, loop in LoopContext(items, Undefined):
                inner = scope.new_child({"loop": Value(loop, deciding)})
                self._assign(node.target, Value(item, of_items), inner)
                try:
                    self._run(node.body, inner, text)
                except _Continue:
                    continue
                except _Break:
                    break
            if not items:
                self._run(node.else_, scope.new_child(), text)
        finally:
            exits, self._loop = self._loop, outer
            if taint := deciding | exits.taint:
                shape = self.outline(node.else_).shape
                shape |= self.outline(node.body).shape if exits.taint or not items else Shape.NONE
                text.mark_from(start, taint.choosing(shape))
                self.decided(taint.choosing(shape & ~Shape.ANY_EDGES), [node], scope)

    def _items(self, node: nodes.For, scope: Scope) -> tuple[list[Any], Taint, Taint]:
        """Give a loop's items, their taint, and the taint of which items there are."""
        given = self.evaluate(node.iter, scope)
        items, of_items = [], self.heap.taint_of(given)
        deciding = of_items
        for item in given.raw:
            inner = scope.new_child()
            self._assign(node.target, Value(item, of_items), inner)
            test = self.evaluate(node.test, inner) if node.test else Value(True)
            deciding |= self.heap.taint_of(test)
            items += [item] if test.raw else []
        return items, of_items, deciding.choosing()
