"""OLC's `source.flatten_nested`: the members of objects become columns named `parent_child`.

A struct's type lists its members. JSON has no such list, and a plan is made without data, so JSON gives the
columns that the spec names.
"""

from collections.abc import Iterator

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import Expr, column, find_name, select, sql
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.mentions import mentions
from orchestration.transforms.compiler.structs import json_path, member, members
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform

_MAX_DEPTH = 5


def flatten(chain: Chain, setting: Setting, transform: Transform) -> list[str]:
    """Add the step that flattens the input, if the spec asks for it. Returns notes."""
    chosen = transform.spec.source and transform.spec.source.flatten_nested
    if not chosen or chain.current is None:
        return []
    step = Step(chain, setting, transform.place / "source" / "flatten_nested")
    if isinstance(chosen, list):
        parents = step.names(chosen)
    else:
        parents = [name for name in step.columns if not find_name(name, setting.declared)]
    used = mentions(transform)
    spellings = used.named | {name.lower(): name for name in setting.declared}
    wanted = [
        name
        for key, name in spellings.items()
        if (name.isidentifier() or name in setting.declared)
        and key not in used.written
        and not find_name(name, step.columns)
    ]
    policy, notes = transform.spec.policy, []
    columns: dict[str, Expr] = {}
    for name, type_ in step.columns.items():
        is_json = name in parents and types.kind(type_) in ("text", "json")
        made = dict(_expanded(step, name, column(name), type_, wanted)) if name in parents else {}
        keeps_rest = is_json and policy.unknown_fields == "allow" and policy.evolution != "strict"
        if not made or keeps_rest or name.lower() in spellings:
            made = {name: column(name)} | made
        if is_json and made.keys() - {name}:
            notes.append(
                f"{step.place}: '{name}' is JSON, so only the keys that the spec names become columns."
            )
        for new, value in made.items():
            if find_name(new, columns):
                raise step.error(
                    f"Flattening gives two columns named '{new}'.", "List the columns to flatten."
                )
            columns[new] = value
    if list(columns) == list(step.columns):
        return [
            f"{step.place}: nothing is flattened. For JSON text, declare each key as a field `parent_key`."
        ]
    chain.carry("flattened", select(columns), step.place, step.rejections)
    return notes


def _expanded(
    step: Step, name: str, value: Expr, type_: str, wanted: list[str]
) -> Iterator[tuple[str, Expr]]:
    """Give the columns that a value becomes, or none if it is not an object."""
    for key, inner in members(type_).items():
        child, part = f"{name}_{key}", member(value, key)
        is_whole = find_name(child, step.setting.declared)
        below = [] if is_whole else list(_expanded(step, child, part, inner, wanted))
        yield from below if members(inner) and below else [(child, part), *below]
    if types.kind(type_) not in ("text", "json"):
        return
    prefix = f"{name.lower()}_"
    if not (children := [child for child in wanted if child.lower().startswith(prefix)]):
        return
    document = step.json(value, type_, name)
    for child in children:
        paths = (json_path(*keys) for keys in _key_paths(child[len(prefix) :], _MAX_DEPTH))
        found = [sql("json_extract_string($x, $path)", x=document, path=path) for path in paths]
        yield child, exp.Coalesce(this=found[0], expressions=found[1:]) if found[1:] else found[0]


def _key_paths(name: str, depth: int) -> Iterator[list[str]]:
    """Give each way to read `a_b` as nested keys: the key `a_b`, and `b` within `a`."""
    yield [name]
    for position, character in enumerate(name):
        if character == "_" and 0 < position < len(name) - 1 and depth > 1:
            yield from ([name[:position], *rest] for rest in _key_paths(name[position + 1 :], depth - 1))
