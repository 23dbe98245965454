"""Evaluates a replayed template's expressions and calls, and works out the taint of each result."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, cast

from dbt_common.clients.jinja import CallableMacroGenerator, get_environment
from jinja2 import nodes
from jinja2.nodes import _binop_to_func, _cmpop_to_func, _uaop_to_func
from jinja2.sandbox import SandboxedEnvironment

from orchestration.project.jinja.outline import MUTATORS, Outline
from orchestration.project.jinja.rendered import CLEAN, Shape, Taint
from orchestration.project.jinja.tape import NotReplayable, Playback, Tape
from orchestration.project.jinja.values import Heap, Text, Value

Scope = ChainMap[str, Value]

_MOST_ITEMS = 1_000_000
_HAVE_EFFECTS = frozenset({"log", "print", "write", "warn", "commit", "debug", "submit_python_job"})
_MAKE_OBJECTS = frozenset(
    {"Namespace", "dict", "Joiner", "Cycler", "copy", "split", "fromjson", "fromyaml", "findall"}
    | {"list", "sort", "_set", "set_strict"}
)


@dataclass
class Closure:
    """A macro, or the body of a `call` block."""

    definition: nodes.Macro | nodes.CallBlock
    scope: Scope


class Returned(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


@lru_cache(maxsize=2048)
def parsed(template: str) -> nodes.Template:
    return get_environment().parse(template)


class Evaluator(ABC):
    def __init__(self, tape: Tape) -> None:
        self.playback, self.heap = Playback(tape), Heap()
        self._names = tape.context
        self._jinja = cast(SandboxedEnvironment, get_environment())
        self._context = self._jinja.from_string("").new_context()
        self._results: dict[str, Taint] = {}
        """By its name, the taint of each result that a `statement` has stored."""
        self._outlines: dict[tuple[int, ...], Outline] = {}

    @abstractmethod
    def invoke(self, macro: Closure, args: list[Value], kwargs: dict[str, Value]) -> Value: ...

    @abstractmethod
    def decided(self, taint: Taint, body: Sequence[nodes.Node], scope: Scope) -> None:
        """Taint all that `body` could have changed, as the answers decided whether it ran."""

    def outline(self, body: Sequence[nodes.Node]) -> Outline:
        if (key := tuple(map(id, body))) not in self._outlines:
            self._outlines[key] = Outline(body)
        return self._outlines[key]

    def evaluate(self, node: Any, scope: Scope) -> Value:
        match node:
            case nodes.Const():
                return Value(node.value)
            case nodes.TemplateData():
                return Value(node.data)
            case nodes.Name():
                return scope[node.name] if node.name in scope else Value(self._global(node.name))
            case nodes.Call():
                return self.call(node, scope)
            case nodes.Filter() | nodes.Test():
                return self.apply(node, self.evaluate(node.node, scope), scope)
            case nodes.Getattr():
                return self._attribute(self.evaluate(node.node, scope), node.attr)
            case nodes.Concat():
                return self._joined([self.evaluate(part, scope) for part in node.nodes])
            case nodes.CondExpr():
                test = self.evaluate(node.test, scope)
                taken, other = (node.expr1, node.expr2) if test.raw else (node.expr2, node.expr1)
                return self._chosen(test, taken, other, scope)
            case nodes.And() | nodes.Or():
                left = self.evaluate(node.left, scope)
                if bool(left.raw) == isinstance(node, nodes.And):
                    return self._chosen(left, node.right, None, scope)
                return left.tainted(self._chosen(left, None, node.right, scope).taint)
        return self._computed(node, [self.evaluate(part, scope) for part in _operands(node)])

    def write(self, text: Text, value: Value) -> None:
        if isinstance(value.raw, str):
            text.write(value.raw, value.taint, value.spans)
        else:
            text.write(str(value.raw), self.heap.taint_of(value))

    def call(self, node: nodes.Call, scope: Scope, **more: Value) -> Value:
        function = self.evaluate(node.node, scope)
        args, kwargs = self._arguments(node, scope)
        if isinstance(function.raw, CallableMacroGenerator):
            [definition] = parsed(function.raw.macro.macro_sql).find_all(nodes.Macro)
            function = function._replace(raw=Closure(definition, ChainMap()))
        if isinstance(function.raw, Closure):
            return self.invoke(function.raw, args, kwargs | more).tainted(function.taint.choosing())
        return self._call_python(function, args, kwargs | more)

    def apply(self, node: nodes.Filter | nodes.Test, value: Value, scope: Scope) -> Value:
        args, kwargs = self._arguments(node, scope)
        run = self._jinja.call_filter if isinstance(node, nodes.Filter) else self._jinja.call_test
        raw = run(node.name, value.raw, _raw(args), _raw_by_name(kwargs), context=self._context)
        if value.spans and node.name in ("trim", "string", "safe", "as_text") and not (args or kwargs):
            cut = value.raw.index(raw)
            ends = [(min(max(at - cut, 0), len(raw)) for at in span[:2]) for span in value.spans]
            spans = (s._replace(start=a, end=b) for s, (a, b) in zip(value.spans, ends, strict=True))
            return Value(raw, value.taint, tuple(spans))
        return Value(self._result(node.name, raw), self.heap.taint_of(value, *args, *kwargs.values()))

    def _global(self, name: str) -> Any:
        if name in self._names:
            return self._names[name]
        return self._jinja.globals.get(name, self._jinja.undefined(name=name))

    def _attribute(self, holder: Value, name: str) -> Value:
        found = self._jinja.getattr(holder.raw, name)
        is_mutator = name in MUTATORS and callable(found) and not isinstance(holder.raw, str)
        return Value(found, holder.taint if is_mutator else self.heap.taint_of(holder))

    def _joined(self, parts: list[Value]) -> Value:
        text = Text()
        for part in parts:
            self.write(text, part)
        return text.value()

    def _chosen(self, test: Value, taken: nodes.Node | None, other: nodes.Node | None, scope: Scope) -> Value:
        value = self.evaluate(taken, scope) if taken else Value(self._jinja.undefined())
        if taint := self.heap.taint_of(test):
            taint = taint.choosing(self.outline([other]).words if other else Shape.NONE)
            self.decided(taint, [node for node in (taken, other) if node], scope)
        return value.tainted(taint)

    def _computed(self, node: Any, operands: list[Value]) -> Value:
        """Evaluate an expression that uses all of its operands."""
        raw = _raw(operands)
        result: Any
        match node:
            case nodes.Add() if all(isinstance(part, str) for part in raw):
                return self._joined(operands)
            case nodes.BinExpr():
                result = _binop_to_func[node.operator](*raw)
                result = self.heap.own(result) if isinstance(result, list) else result
            case nodes.UnaryExpr():
                result = _uaop_to_func[node.operator](*raw)
            case nodes.Compare():
                pairs = zip(node.ops, raw, raw[1:], strict=False)
                result = all(_cmpop_to_func[each.op](left, right) for each, left, right in pairs)
            case nodes.Getitem():
                result = self._jinja.getitem(*raw)
                result = self.heap.own(result) if isinstance(raw[1], slice) else result
            case nodes.Slice():
                result = slice(*raw)
            case nodes.Tuple():
                result = tuple(raw)
            case nodes.List():
                result = self.heap.own(raw)
            case nodes.Dict():
                result = self.heap.own(dict(zip(raw[::2], raw[1::2], strict=True)))
            case _:
                raise NotReplayable(f"it has a {type(node).__name__}")
        return Value(result, self.heap.taint_of(*operands))

    def _arguments(self, node: Any, scope: Scope) -> tuple[list[Value], dict[str, Value]]:
        args = [self.evaluate(argument, scope) for argument in node.args]
        kwargs = {keyword.key: self.evaluate(keyword.value, scope) for keyword in node.kwargs}
        for spread in filter(None, [node.dyn_args, node.dyn_kwargs]):
            value = self.evaluate(spread, scope)
            if self.heap.taint_of(value):
                raise NotReplayable("the answers choose the arguments of a call")
            if spread is node.dyn_args:
                args += map(Value, value.raw)
            else:
                kwargs |= {name: Value(raw) for name, raw in value.raw.items()}
        return args, kwargs

    def _call_python(self, function: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
        name, holder = getattr(function.raw, "__name__", ""), getattr(function.raw, "__self__", None)
        given = [*args, *kwargs.values()]
        if function.raw is self._names["return"]:
            raise Returned(given[0])
        if name in _HAVE_EFFECTS:
            return Value(None if name == "commit" else "")
        taint = self.heap.taint_of(function, Value(holder), *given)
        if name in MUTATORS and isinstance(holder, list | dict | set):
            self.heap.change(holder, function.taint, self.heap.taint_of(*given))
        heard = len(self.playback.heard)
        raw = self._jinja.call(self._context, function.raw, *_raw(args), **_raw_by_name(kwargs))
        if asked := self.playback.heard[heard:]:
            taint |= Taint(frozenset(asked))
            raw = self.heap.own(raw) if isinstance(raw, list) else raw
        if name in ("store_result", "store_raw_result"):
            self._results[(args[0] if args else kwargs["name"]).raw] = taint
            return Value(raw)
        if name == "load_result":
            taint |= self._results.get(given[0].raw, CLEAN)
        return Value(self._result(name, raw), taint)

    def results_may_differ(self, taint: Taint) -> None:
        self._results = {name: earlier | taint for name, earlier in self._results.items()}

    def _result(self, function: str, raw: Any) -> Any:
        # A generator would be read later, when its inputs may have changed.
        if isinstance(raw, Iterator):
            items = list(islice(raw, _MOST_ITEMS))
            if len(items) == _MOST_ITEMS:
                raise NotReplayable("it has an iterator that may never end")
            return self.heap.own(items)
        return self.heap.own(raw) if function in _MAKE_OBJECTS and raw is not None else raw


def _operands(node: Any) -> list[Any]:
    match node:
        case nodes.Compare():
            return [node.expr, *(operand.expr for operand in node.ops)]
        case nodes.Dict():
            return [part for pair in node.items for part in (pair.key, pair.value)]
        case nodes.Slice():
            return [part or nodes.Const(None) for part in (node.start, node.stop, node.step)]
    return list(node.iter_child_nodes())


def _raw(values: list[Value]) -> list[Any]:
    return [value.raw for value in values]


def _raw_by_name(values: dict[str, Value]) -> dict[str, Any]:
    return {name: value.raw for name, value in values.items()}
