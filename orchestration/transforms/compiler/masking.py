"""Masking a transform's fields, in its table and in the tables of rows that failed a rule.

The steps and row rules work on the real values. The masks go on after them, and before the materialization.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from orchestration.core.graph import reach
from orchestration.sql import types
from orchestration.sql.trees import Expr, Schema, column, constant, find_name, select, sql, union_all
from orchestration.transforms.compiler.chain import Chain, Exit
from orchestration.transforms.compiler.masks import masked, redacted
from orchestration.transforms.compiler.plan import VAULT
from orchestration.transforms.compiler.row_rules import RowRequirement
from orchestration.transforms.compiler.step_graph import StepGraph
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.fields import TargetField
from orchestration.transforms.spec.load import Transform, Use
from orchestration.transforms.spec.masking import KEEPS_KEYS
from orchestration.transforms.spec.target import ModelField

VAULT_COLUMNS: Schema = dict.fromkeys(["vault", "field", "token", "value"], types.TEXT)
_DECIDING = ("partition_by", "order", "where", "group", "joins")
"""The parts of an expression that choose a value, and put nothing of their own into it."""


@dataclass
class Masked:
    fields: dict[str, ModelField] = field(default_factory=dict)
    """By name in lower case."""
    before: str | None = None
    """The step with the accepted rows as they were."""
    vault: str | None = None
    restricted: list[str] = field(default_factory=list)
    """Columns that are made from a masked field, or that one is made from, in any of the steps."""
    notes: list[str] = field(default_factory=list)


def hash_warnings(fields: list[TargetField]) -> Iterator[RowRequirement]:
    """Warn of a value that is hashed twice, as it then no longer joins to the table that hashed it first."""

    def is_plain(step: Step, name: str) -> Expr:
        text = types.convert(step.column(name), step.type(name), types.TEXT)
        return sql("$x is null or not regexp_full_match($x, '[0-9a-f]{64}')", x=text)

    for item in fields:
        if item.field.mask == "hash" and types.NAMES.get(item.field.type.lower()) == types.TEXT:
            name = item.field.name
            about = f"{name} is not a SHA-256 hash already. If it is one, remove `masking` from this spec."
            yield RowRequirement(
                f"{name}_not_yet_hashed", partial(is_plain, name=name), item.place, "warn", "post", about
            )


def mask_fields(chain: Chain, setting: Setting, transform: Transform, history: Use | None) -> Masked:
    """Add the steps that mask the accepted rows, and the rows that have left the chain so far."""
    targets = [item for item in transform.fields if item.field.mask]
    result = Masked({item.field.name.lower(): item.field for item in targets}, notes=list(_notes(transform)))
    if not targets:
        return result
    place = targets[0].place
    _require_usable_keys(transform, targets, history)
    made_from = _definitions(chain.graph)
    origins = _reach(set(result.fields), made_from)
    copies = _reach(set(result.fields), [(source, made) for made, source in made_from])
    spared = {name.lower() for name in (*setting.declared, *transform.spec.primary_key)}
    result.before, result.restricted = chain.current, sorted(origins | copies)

    def with_masks(columns: Schema) -> dict[str, Expr]:
        values: dict[str, Expr] = {name: column(name) for name in columns}
        for name, type_ in columns.items():
            if own := result.fields.get(name.lower()):
                values[name] = masked(column(name), type_, own)
            elif name.lower() in origins - spared:
                values[name] = redacted(column(name))
        return values

    def hidden(exit_: Exit) -> Exit:
        values = with_masks(exit_.columns)
        for flag in exit_.flags:
            is_secret = (flag.rejection.field or "").lower() in origins | result.fields.keys()
            values[flag.name] = redacted(column(flag.name)) if is_secret else column(flag.name)
        step = chain.graph.add(
            f"{exit_.step}_masked", select(values, exit_.step), {exit_.step: exit_.step}, place
        )
        return replace(exit_, step=step.name, columns={name: step.columns[name] for name in exit_.columns})

    for name in chain.columns:
        if name.lower() in origins - spared:
            result.notes.append(f"{place}: a masked field is made from '{name}', so that column is redacted.")
        elif name.lower() in origins | copies:
            result.notes.append(
                f"{place}: '{name}' shares values with a masked field, and is not masked itself."
            )
    chain.exits = [hidden(exit_) for exit_ in chain.exits]
    result.vault = _vault(chain, setting, targets, keeps_rows=history is not None)
    chain.add("masked", select(with_masks(chain.columns)), place)
    return result


def _notes(transform: Transform) -> Iterator[str]:
    for item in transform.fields:
        own = item.field
        if own.masking_format and own.mask != "partial":
            yield f"{item.place}: `masking_format` does nothing without `masking: partial`."
        if "masking" in own.model_fields_set and not own.mask and own.is_restricted:
            yield f"{item.place}: '{own.name}' is not masked. To empty it, write `masking: \"null\"`, in quotes."


def _require_usable_keys(transform: Transform, targets: list[TargetField], history: Use | None) -> None:
    """Refuse a mask that would make different keys equal, or that would change an order."""
    params = history.params if history else None
    keys = getattr(params, "key", [])
    times = [getattr(params, name, None) for name in ("timestamp_field", "change_date_field")]
    times += [read.watermark.cursor for read in transform.reads.values() if read.watermark]
    ordering = [name for name in (*times, *getattr(params, "order_by", [])) if name]
    for item in targets:
        name, place = item.field.name, item.place / "masking"
        if find_name(name, ordering):
            raise place.error(
                f"'{name}' puts the rows in order, so it can't be masked.",
                "Mask it in a transform that reads this one.",
            )
        if find_name(name, keys) and item.field.mask not in KEEPS_KEYS:
            raise place.error(
                f"'{name}' is a key of the table, and `masking: {item.field.mask}` would make different keys equal.",
                "Use `hash` or `tokenize`.",
            )


def _definitions(graph: StepGraph) -> list[tuple[str, str]]:
    """Pair each name that a step defines with each column whose values go into it, in lower case."""

    def only_decides(node: Expr) -> bool:
        is_condition = node.arg_key == "this" and isinstance(node.parent, exp.If)
        return is_condition or node.arg_key in _DECIDING or isinstance(node, exp.Where)

    bodies = (step.body for step in graph.steps.values() if isinstance(step.body, Expr))
    return [
        (alias.alias.lower(), found.name.lower())
        for body in bodies
        for alias in body.find_all(exp.Alias)
        if not alias.alias.startswith("_weir_")
        for node in alias.this.walk(prune=only_decides)
        if isinstance(node, exp.Column) and not only_decides(node)
        for found in node.parts
    ]


def _reach(start: set[str], edges: list[tuple[str, str]]) -> set[str]:
    following: dict[str, list[str]] = {}
    for name, other in edges:
        following.setdefault(name, []).append(other)
    return reach(lambda name: following.get(name, []), start) - start


def _vault(chain: Chain, setting: Setting, targets: list[TargetField], *, keeps_rows: bool) -> str | None:
    """Add the step that lists each token with its value. It lasts for as long as the table's rows do."""
    step, parts = Step(chain, setting, targets[0].place), []
    for own in (
        item.field for item in targets if item.field.vault and find_name(item.field.name, step.columns)
    ):
        value, type_ = step.column(own.name), step.type(own.name)
        row = [constant(own.vault), constant(own.name), masked(value, type_, own)]
        entry = dict(zip(VAULT_COLUMNS, [*row, types.convert(value, type_, types.TEXT)], strict=True))
        parts.append(select(entry).where(sql("$x is not null", x=value)))
    if not parts:
        return None
    scope = chain.scope()
    if keeps_rows:
        scope[VAULT] = chain.graph.give(VAULT, VAULT_COLUMNS)
        parts.append(select(VAULT_COLUMNS, VAULT))
    return chain.graph.add(
        "vault", select(VAULT_COLUMNS, union_all(parts)).distinct(), scope, step.place
    ).name
