"""Seeded JSON Schemas, rows that are valid or nearly so, and what weir and `jsonschema` each make of them."""

import copy
import json

import jsonschema
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT202012

from orchestration.runs.apply import apply
from tests.transforms.support import read_parquet, transform_of

FORMATTED = {
    "date-time": [
        "2026-07-14T10:00:00Z",
        "2024-02-29t23:59:59.25+02:00",
        "2026-02-29T10:00:00Z",
        "2026-07-14 10:00",
    ],
    "date": ["2026-07-14", "2000-02-29", "1900-02-29", "20260714"],
    "time": ["10:00:00Z", "23:59:59.5-03:30", "24:00:00Z", "10:00:00"],
    "uri": ["https://example.org/a?b=c#d", "urn:ngsi-ld:Meter:7", "/no/scheme", "http://a b"],
    "ipv4": ["192.0.2.1", "0.0.0.0", "192.0.2.256", "01.2.3.4"],
    "ipv6": ["2001:db8::1", "::ffff:192.0.2.1", "1::2::3", "2001:db8"],
    "email": ["a@example.org", "x.y@z", "nobody", ""],
    "uuid": ["2eb8aa08-aa98-11ea-b4aa-73b441d16380", "00000000-0000-0000-0000-00000000000A", "2eb8aa08", "-"],
}
"""Two valid values of each format, and two invalid ones."""
TEXTS = [
    "",
    "a",
    "ab",
    "abc",
    "m-7",
    "42",
    "true",
    "meter 7 <north>",
    'it\'s "{{ x }}" \\',
    "00:1A:2b:3c:4D:5e",
]
NUMBERS = [-1, 0, 0.5, 1, 1.0, 2, 3, 4.5, 6, 361]
OTHERS = [True, False, None, [], {}, [1, 1.0], ["a"], {"a": None}, {"type": "Banana", "coordinates": []}]
NAMES = ["a", "b", "x_1", "odd/~ 'key"]


def random_schema(rng, depth):
    def inner():
        return random_schema(rng, depth - 1)

    def some(count=2):
        return rng.sample(NAMES, rng.randint(1, count))

    flat = [
        lambda: {"type": rng.choice(["string", "integer", "number", "boolean"])},
        lambda: {
            "type": rng.sample(["string", "integer", "number", "boolean", "null", "array", "object"], 2)
        },
        lambda: {"enum": rng.sample([*TEXTS, *NUMBERS[:4], *OTHERS], 4)},
        lambda: {"const": rng.choice([*TEXTS, *NUMBERS, *OTHERS])},
        lambda: {
            rng.choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): rng.choice(NUMBERS)
        },
        lambda: {"multipleOf": rng.choice([2, 3, 1.5])},
        lambda: {rng.choice(["minLength", "maxLength"]): rng.randint(1, 3)},
        lambda: {"pattern": rng.choice(["^a", r"\d$", r"^\S+$", "^(?!ab)[a-z]", r"\u002d"])},
        lambda: {"type": "string", "format": rng.choice(list(FORMATTED))},
        lambda: {rng.choice(["minItems", "maxItems", "minProperties", "maxProperties"]): rng.randint(1, 2)},
        lambda: {"uniqueItems": True},
        lambda: {"required": some()},
        lambda: {"dependentRequired": {"a": some()}},
    ]
    nested = [
        lambda: {"type": "array", "items": inner()},
        lambda: {
            "prefixItems": [inner()],
            rng.choice(["items", "unevaluatedItems"]): rng.choice([False, inner()]),
        },
        lambda: {"contains": inner(), rng.choice(["minContains", "maxContains"]): rng.randint(0, 2)},
        lambda: {"type": "object", "properties": {name: inner() for name in some(3)}, "required": some(1)},
        lambda: {"properties": {"a": inner()}, "additionalProperties": rng.choice([False, inner()])},
        lambda: {"patternProperties": {"^x_": inner()}, "propertyNames": {"maxLength": 3}},
        lambda: {"anyOf": [{"properties": {n: inner()}} for n in some()], "unevaluatedProperties": False},
        lambda: {"dependentSchemas": {"a": inner()}},
        lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): [inner() for _ in range(rng.randint(2, 3))]},
        lambda: {"oneOf": [inner(), inner()]},
        lambda: {"not": inner()},
        lambda: {"if": inner(), "then": inner(), "else": inner()},
    ]
    schema = rng.choice(nested if depth and rng.random() < 0.8 else flat)()
    return schema | (rng.choice(flat)() if rng.random() < 0.2 else {})


def random_row_schema(rng):
    """Some properties of any kind, and a condition on the row as a whole."""
    properties = {name: random_schema(rng, 2) for name in ("p", "q", "r")}
    one = {"properties": {"p": random_schema(rng, 1)}, "required": ["p"]}
    whole = rng.choice(
        [
            {"if": one, "then": {"required": ["q"]}, "else": {"properties": {"r": random_schema(rng, 1)}}},
            {"oneOf": [one, {"required": ["q"]}]},
            {"not": one},
            {"dependentRequired": {"p": ["q"]}, "maxProperties": 3},
            {"additionalProperties": False},
        ]
    )
    return {
        "$defs": {"p": properties["p"]},
        "properties": properties | {"p": {"$ref": "#/$defs/p"}, "n": {}},
    } | whole


class Oracle:
    """`jsonschema`, with the files of a folder under their `$id`, and rows for it to judge."""

    def __init__(self, path):
        self.path, self.schema = path, json.loads(path.read_text())
        others = (json.loads(other.read_text()) for other in path.parent.glob("*schema.json"))
        registry = Registry().with_resources(
            (o["$id"], Resource.from_contents(o)) for o in others if "$id" in o
        )
        checker = jsonschema.FormatChecker([*FORMATTED])
        checker.checkers["time"] = jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers["time"]
        self.validator = jsonschema.Draft202012Validator(
            self.schema, registry=registry, format_checker=checker
        )
        self._resolver = registry.resolver_with_root(DRAFT202012.create_resource(self.schema))

    def rows(self, rng, count):
        """Rows that are numbered by `n`. A table has no null but an absent value, so neither have they."""
        rows = []
        for number in range(count):
            row = self._value(rng, self.schema | {"type": "object"}, self._resolver)
            if number % 2:
                row = _spoiled(rng, copy.deepcopy(row))
            row = {key: value for key, value in row.items() if value is not None}
            rows.append(row | {"n": number})
        return rows

    def _value(self, rng, schema, resolver):
        """A value that the schema probably accepts."""
        if isinstance(schema, bool):
            return rng.choice(TEXTS)
        parts = list(self._parts(rng, schema, resolver))
        schema = {key: value for part, _ in parts for key, value in part.items()}
        if "const" in schema or "enum" in schema:
            return rng.choice(schema.get("enum") or [schema.get("const")])
        hinted = [kind for kind, word in (("object", "ropert"), ("array", "tems")) if word in "".join(schema)]
        kinds = schema.get("type") or hinted or ["string", "number", "array", "object"]
        kind = kinds if isinstance(kinds, str) else rng.choice(kinds)
        if kind == "object":
            required = [name for part, _ in parts for name in part.get("required", [])]
            known = {
                name: (sub, at) for part, at in parts for name, sub in part.get("properties", {}).items()
            }
            known = known or dict.fromkeys(NAMES, (True, resolver))
            names = [
                name for name in known if name in required or rng.random() < max(0.15, 2.4 / (len(known) + 1))
            ]
            return {name: self._value(rng, *known[name]) for name in names}
        if kind == "array":
            item, at = next(((part["items"], at) for part, at in parts if "items" in part), (True, resolver))
            return [self._value(rng, item, at) for _ in range(schema.get("minItems", 0) + rng.randint(0, 2))]
        options = {"string": TEXTS, "boolean": [True, False], "null": [None]}.get(kind, NUMBERS)
        options = FORMATTED.get(schema.get("format"), options)[: 2 if "format" in schema else None]
        own = {key: value for key, value in schema.items() if key[:3] in ("min", "max", "typ", "pat", "exc")}
        fits = jsonschema.Draft202012Validator(own).is_valid
        return next(filter(fits, rng.sample(options, len(options))), options[0])

    def _parts(self, rng, schema, resolver):
        if isinstance(schema, dict):
            if "$ref" in schema:
                found = resolver.lookup(schema["$ref"])
                yield from self._parts(rng, found.contents, found.resolver)
            chosen = [rng.choice(schema[key]) for key in ("anyOf", "oneOf") if key in schema]
            for part in (*schema.get("allOf", []), *chosen):
                yield from self._parts(rng, part, resolver)
            yield schema, resolver

    def disagreements(self, rows, folder):
        """The rows on which `weir apply` differs, and how many rows are valid."""
        (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        transform = transform_of({"model": {"json_schema": str(self.path)}})
        apply(transform, [str(folder / "rows.jsonl")], folder / "out")
        accepted = {row["n"] for row in read_parquet(folder / "out/accepted.parquet")}
        valid = {row["n"] for row in rows if self.validator.is_valid(row)}
        return [(row["n"] in valid, row) for row in rows if row["n"] in accepted ^ valid], len(valid)


def _spoiled(rng, value, *, is_row=True):
    """The value with one small change, at any depth."""
    if isinstance(value, dict | list) and value and (is_row or rng.random() < 0.8):
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        chance = rng.random()
        if chance < 0.15:
            del value[key]
        elif chance < 0.25 and isinstance(value, list):
            value.append(value[key])
        elif chance < 0.25:
            value[rng.choice(NAMES[:3])] = "more"
        else:
            value[key] = _spoiled(rng, value[key], is_row=False)
        return value
    if is_row:
        return value
    alike = next(
        (values for values in FORMATTED.values() if value in values),
        TEXTS if isinstance(value, str) else NUMBERS,
    )
    return copy.deepcopy(rng.choice(alike if rng.random() < 0.6 else [*TEXTS, *NUMBERS, *OTHERS]))
