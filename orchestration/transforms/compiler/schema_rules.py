"""The row rules that a JSON Schema gives, and the conversion of its properties."""

from collections.abc import Container, Iterator

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import Expr, column, find_name, named, select, sql
from orchestration.transforms.compiler.chain import Chain, Rejection
from orchestration.transforms.json_schema import columns
from orchestration.transforms.json_schema.problems import Condition, Problem, both, negated, when
from orchestration.transforms.json_schema.row_schema import Property, RowSchema
from orchestration.transforms.json_schema.subschema import Subschema
from orchestration.transforms.json_schema.validator import TooLarge, Validator
from orchestration.transforms.json_schema.values import Row, SharedParts, Value
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform

_DEPTHS = (8, 5, 3, 2, 1)
"""How often a recursive schema is unrolled: as often as stays within the limit on the size of the SQL."""
_MAX_NODES = 60_000
_RULES = {
    "accepted_values": ("enum", "const"),
    "range": ("minimum", "maximum"),
    "open_range": ("exclusiveMinimum", "exclusiveMaximum"),
    "max_length": ("maxLength",),
    "pattern": ("pattern",),
    "pattern1": ("minLength",),
    "format": ("format",),
}
"""The keywords of a property that have a rule of their own. The others are checked by `<field>_schema`."""


class _AllBut:
    def __init__(self, *keywords: str) -> None:
        self._keywords = keywords

    def __contains__(self, keyword: object) -> bool:
        return keyword not in self._keywords


def properties_of(transform: Transform) -> dict[str, Property]:
    """The schema's properties that are fields of the model, and that no entry of `fields` replaces."""
    schema = transform.schema
    return {
        i.field.name: schema.properties[i.field.name] for i in transform.fields if schema and i.from_schema
    }


def converted(step: Step, name: str, target: str, declared: Property) -> Expr:
    """A column as its property's type. JSON keeps its kind, and a struct's NULL member is an absent one."""
    node, source = column(name), step.columns[name]
    if target == "JSON" and types.kind(source) not in ("json", "text") and source != '"NULL"':
        return types.cast(columns.as_json(node, source, declared.mentions), "JSON")
    if target == "JSON" or source != "JSON":
        return step.converted(name, target)
    value, written = columns.from_json(node, target), types.cast(node, types.TEXT)
    raw = sql("case when $value is null then nullif($written, 'null') end", value=value, written=written)
    about = f"{declared.name} is of the type {target}."
    step.rejections.append(Rejection(f"{declared.name}_type", raw, about, field=declared.name, harmless=True))
    return value


def flag_invalid_rows(chain: Chain, setting: Setting, transform: Transform) -> list[str]:
    """Flag the rows that are not valid under the model's schema, and return notes on what is not checked."""
    if (schema := transform.schema) is None:
        return []
    step = Step(chain, setting, schema.place)
    for depth in _DEPTHS:
        rules = _Rules(step, transform, schema, depth)
        try:
            rejections = list(rules.rejections())
        except TooLarge:
            continue
        except NotImplementedError as error:
            raise step.error(f"weir can't check {error}.", "Put it on the properties.") from None
        if sum(1 for rejection in rejections for _ in rejection.when.walk()) <= _MAX_NODES:
            break
    else:
        raise step.error(
            f"{schema.file} is too large to check in SQL.", "Leave out what the table does not hold."
        )
    for layer in rules.shared.layers([rejection.when for rejection in rejections]):
        added = (named(name, part) for name, part in layer.items())
        chain.carry("schema_parts", select(chain.columns).select(*added), schema.place)
    if rejections:
        chain.carry("schema_checked", select(step.columns), schema.place, rejections)
    notes = list(schema.notes)
    if rules.validator.is_recursive:
        notes.append(
            f"{schema.place}: {schema.file} refers to itself. A row in which it applies within itself "
            f"more than {depth - 1} times is quarantined."
        )
    return notes + [
        f"{item.place}: this replaces the property '{name}' of {schema.file}, whose own limits are not checked."
        for item in transform.fields
        if not item.from_schema and (name := find_name(item.field.name, schema.properties))
        if any(part.keywords.keys() - {"type"} for part in schema.properties[name].parts)
    ]


class _Rules:
    def __init__(self, step: Step, transform: Transform, schema: RowSchema, depth: int) -> None:
        self._step, self._schema, self._properties = step, schema, properties_of(transform)
        keeps_others = transform.spec.policy.unknown_fields == "allow"
        declared = [name for name in step.setting.declared if name in step.columns]
        self._given = list(dict.fromkeys([*declared, *(step.columns if keeps_others else ())]))
        self._regexes: set[str] = set()
        self.shared, self.validator = SharedParts(), Validator(depth, self._require_regex)

    def rejections(self) -> Iterator[Rejection]:
        file, row = self._schema.file, {}
        for name in self._given:
            declared, has = self._properties.get(name), self._has(name)
            key = find_name(name, self._schema.properties) or name
            row[key] = has, self._value(name, key)
            if declared and declared.required and declared.nullable:
                row[key] = True, self._or_null(name, key)
            for rule, keywords, about in _rules_of(declared) if declared else ():
                problem = self.validator.of_row(
                    self._properties[name].schemas, self._value(name, ""), keywords
                )
                yield from _rejection(f"{name}_{rule}", name, when(has, problem), f"{name} {about} {file}.")
        problem = self.validator.of_row([self._schema.root], Row(row), _AllBut("properties", "required"))
        yield from _rejection("schema", "row", problem, f"The row as a whole is valid under {file}.")

    def _has(self, name: str) -> Condition:
        if self._step.columns[name] == "JSON":
            return sql("coalesce(cast($x as varchar), 'null') <> 'null'", x=column(name))
        return self._step.columns[name] != '"NULL"' and sql("$x is not null", x=column(name))

    def _value(self, name: str, path: str) -> Value:
        type_, declared = self._step.columns[name], self._properties.get(name)
        if declared and type_ == types.TEXT and self._step.setting.declared[name] == "ANY":
            return columns.value_in_text(name, path, declared.named_kinds, self.shared)
        return columns.value_of(name, type_, path, declared, self.shared)

    def _or_null(self, name: str, path: str) -> Value:
        value, has = self._value(name, path), self._has(name)
        value.kinds = {kind: both(has, test) for kind, test in value.kinds.items()} | {"null": negated(has)}
        return value

    def _require_regex(self, regex: str, written: str, part: Subschema) -> None:
        if regex not in self._regexes:
            self._regexes.add(regex)
            fix = f"Write it, in {part.location}, with no back-reference, and no look-around but straight after `^`."
            self._step.require_constant(sql("regexp_matches('', $regex)", regex=regex), written, fix)


def _rules_of(declared: Property) -> Iterator[tuple[str, Container[str], str]]:
    """The end of each rule's name, the keywords that it checks, and the middle of its description."""
    used = {keyword for part in declared.parts for keyword in part.keywords}
    for rule, keywords in _RULES.items():
        if found := [f"`{keyword}`" for keyword in keywords if keyword in used]:
            name = "pattern" if rule == "pattern1" and "pattern" not in used else rule
            yield name, keywords, f"keeps to its {' and '.join(found)} in"
    yield (
        "schema",
        _AllBut(*(keyword for keywords in _RULES.values() for keyword in keywords)),
        "is valid under",
    )


def _rejection(rule: str, field: str, problem: Problem, about: str) -> Iterator[Rejection]:
    if problem is not None:
        yield Rejection(
            rule, exp.Cast(this=problem.copy(), to=exp.DataType.build("text")), about, field=field
        )
