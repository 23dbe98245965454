"""Compiles a schema, for one value, to the SQL of that value's first problem.

A schema is compiled once for each kind that the value may be. Most keywords apply to one kind, and most
alternatives allow one, so little is left of each.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from functools import reduce
from typing import Any

from sqlglot import exp

from orchestration.sql.trees import Expr, constant, sql
from orchestration.transforms.json_schema import patterns, scalars
from orchestration.transforms.json_schema.problems import (
    Condition,
    Problem,
    absent,
    as_sql,
    both,
    choose,
    either,
    first,
    negated,
    when,
)
from orchestration.transforms.json_schema.subschema import Subschema
from orchestration.transforms.json_schema.values import Json, Row, Scalar, Value

_MAX_VISITS = 20_000
_SMALL = 400
"""The most nodes of SQL that are written twice for the sake of a better message."""


class TooLarge(Exception):
    """The schema would give more SQL than is of any use."""


class Validator:
    """`depth` is how often a schema may apply within itself. `require_regex` refuses one that RE2 can't read."""

    def __init__(self, depth: int, require_regex: Callable[[str, str, Subschema], None]) -> None:
        self._depth, self._require_regex = depth, require_regex
        self._open: list[int] = []
        self._visits = 0
        self._too_deep: list[Problem] = []
        self.is_recursive = False

    def of_row(self, schemas: list[Subschema], value: Value, only: Container[str]) -> Problem:
        """The problem that these schemas find with a row or a column, by `only` some of their own keywords."""
        found = self._by_kind(
            value, lambda kind: first(self._as(kind, each, value, only) for each in schemas)
        )
        # These stand apart, as `not` or `oneOf` would turn what was not checked into a pass.
        too_deep, self._too_deep = list(dict.fromkeys(self._too_deep)), []
        return first([*too_deep, found])

    def _problem(self, schema: Subschema, value: Value) -> Problem:
        return self._by_kind(value, lambda kind: self._as(kind, schema, value))

    def _by_kind(self, value: Value, problem_as: Callable[[str], Problem]) -> Problem:
        found = {kind: problem_as(kind) for kind in value.kinds}
        [(usual, _)] = Counter(reversed(found.values())).most_common(1)
        others = [(value.kinds[kind], problem) for kind, problem in found.items() if problem != usual]
        return choose(others, usual)

    def _as(self, kind: str, schema: Subschema, value: Value, only: Container[str] | None = None) -> Problem:
        """The problem of a value that is known to be of this kind."""
        allowed = {each.replace("integer", "number") for each in schema.kinds}
        if kind not in allowed and (only is None or "type" in only):
            return self._of_another_kind(schema, value)
        return first(self._of_part(kind, part, value, only) for part in schema.parts)

    def _of_another_kind(self, schema: Subschema, value: Value) -> Problem:
        if not schema.kinds:
            return value.fault("is not allowed")
        if options := next((part.options for part in schema.parts if part.options), None):
            return scalars.none_of(value, options)
        return scalars.wrong_type(
            value, sorted(schema.kinds - ({"integer"} if "number" in schema.kinds else set()))
        )

    def _of_part(self, kind: str, part: Subschema, value: Value, only: Container[str] | None) -> Problem:
        self._visits += 1
        if self._visits > _MAX_VISITS:
            raise TooLarge
        if kind in ("object", "array") and self._open.count(id(part.body)) >= self._depth:
            self.is_recursive = True
            too_deep = value.fault("is nested more deeply than weir checks")
            self._too_deep.append(value.lift(when(value.kinds[kind], too_deep)))
            return None
        self._open.append(id(part.body))
        try:
            wanted = [keyword for keyword in part.keywords if only is None or keyword in only]
            wanted.sort(key=lambda keyword: keyword not in ("type", "required"))
            return first(self._of_keyword(kind, keyword, part, value) for keyword in wanted)
        finally:
            self._open.pop()

    def _of_keyword(self, kind: str, keyword: str, part: Subschema, value: Value) -> Problem:
        argument = part.keywords[keyword]
        if limit := scalars.LIMITS.get(kind, {}).get(keyword):
            return limit(argument, value)
        match keyword:
            case "type":
                return scalars.of_type(argument, value, kind)
            case "enum" | "const":
                return scalars.among(argument if keyword == "enum" else [argument], value, kind)
            case "pattern" if kind == "string":
                matches = self._matches(value.text, argument, part)
                return when(negated(matches), value.fault(f"does not match {argument}"))
            case "anyOf" | "oneOf":
                return self._alternatives(kind, part.listed(keyword), value, only_one=keyword == "oneOf")
            case "not":
                is_excluded = absent(self._as(kind, part.child("not"), value))
                return when(is_excluded, value.fault(f"is what {part.location}/not excludes"))
            case "if":
                then, otherwise = (
                    self._as(kind, part.child(branch), value) if branch in part.keywords else None
                    for branch in ("then", "else")
                )
                return choose([(absent(self._as(kind, part.child("if"), value)), then)], otherwise)
        if kind == "object" and isinstance(value, Row | Json):
            return self._of_object(keyword, argument, part, value)
        if kind == "array" and isinstance(value, Json):
            return self._of_array(keyword, argument, part, value)
        return None

    def _matches(self, text: Expr, pattern: str, part: Subschema) -> Condition:
        tests = []
        for regex, is_wanted in patterns.conditions(pattern):
            self._require_regex(regex, pattern, part)
            found = sql("regexp_matches($x, $regex)", x=text, regex=regex)
            tests.append(found if is_wanted else negated(found))
        return both(*tests)

    def _alternatives(self, kind: str, schemas: list[Subschema], value: Value, *, only_one: bool) -> Problem:
        possible = [s for s in schemas if s.kinds & ({kind, "integer"} if kind == "number" else {kind})]
        if kind == "object" and isinstance(value, Row | Json) and (tag := _discriminator(possible)):
            return self._by_tag(possible, value, *tag)
        found = [self._as(kind, schema, value) for schema in possible]
        if len(found) == 1:
            return found[0]
        failure, faults = constant(None), [problem for problem in found if problem]
        if len(faults) < len(found):
            if not only_one:
                return None
        elif found and not (only_one and sum(1 for each in faults for _ in each.walk()) > _SMALL):
            # This is NULL unless every one has a problem.
            failure = reduce(lambda a, b: sql("$a || ', and ' || $b", a=a, b=b), dict.fromkeys(faults))
            if not only_one:
                return failure
        else:
            failure = value.fault(f"fits none of its {len(schemas)} alternatives")
        if not found:
            return failure
        fits = [sql("case when $x then 1 else 0 end", x=as_sql(absent(problem))) for problem in found]
        return sql(
            "case $count when 1 then null when 0 then $none else $many end",
            count=reduce(lambda a, b: exp.Add(this=a, expression=b), fits),
            none=failure,
            many=value.fault("fits more than one of the alternatives of `oneOf`"),
        )

    def _by_tag(
        self, schemas: list[Subschema], value: Row | Json, name: str, tags: list[list[str]]
    ) -> Problem:
        """Judge an object by the one alternative that its tag allows, as a GeoJSON `type` does."""
        missing = constant(f"{value.path_to(name)} is required")
        if value.has(name) is False:
            return missing
        tag = value.member(name)
        unknown = scalars.none_of(tag, [option for options in tags for option in options])
        if "string" not in tag.kinds:
            return unknown
        branches = [
            (sql("$x in ($options)", x=tag.text, options=options), self._as("object", schema, value))
            for schema, options in zip(schemas, tags, strict=True)
        ]
        unusable = [(negated(value.has(name)), missing), (negated(tag.kinds["string"]), unknown)]
        return choose([*unusable, *branches], unknown)

    def _of_object(self, keyword: str, argument: Any, part: Subschema, value: Row | Json) -> Problem:
        def missing(names: list[str], why: str = "") -> Problem:
            return choose(
                (negated(value.has(n)), constant(f"{value.path_to(n)} is required{why}")) for n in names
            )

        def present(schemas: dict[str, Subschema]) -> Iterator[tuple[str, Subschema]]:
            return ((name, schema) for name, schema in schemas.items() if value.has(name) is not False)

        match keyword:
            case "required":
                return missing(argument)
            case "properties":
                return first(
                    when(value.has(name), self._problem(schema, value.member(name)))
                    for name, schema in present(part.named(keyword))
                )
            case "dependentRequired":
                return first(
                    when(value.has(n), missing(names, f" with {n}")) for n, names in argument.items()
                )
            case "dependentSchemas":
                return first(
                    when(value.has(name), self._as("object", schema, value))
                    for name, schema in present(part.named(keyword))
                )
            case "patternProperties":
                return value.each_member(
                    lambda key, member: first(
                        when(self._matches(key.text, pattern, part), self._problem(schema, member))
                        for pattern, schema in part.named(keyword).items()
                    )
                )
            case "propertyNames":
                return value.each_member(lambda key, _: self._problem(part.child(keyword), key))
            case "additionalProperties":
                return self._other_members(part, keyword, value, [(True, part)])
            case "unevaluatedProperties":
                return self._other_members(part, keyword, value, list(self._applied("object", part, value)))
            case "minProperties" | "maxProperties":
                return _size(keyword, argument, value.member_count, value, "property")
        return None

    def _other_members(
        self, part: Subschema, keyword: str, value: Row | Json, others: list[tuple[Condition, Subschema]]
    ) -> Problem:
        """Judge by `keyword` the members that none of the `others` covers."""

        def covers(other: Subschema, key: Expr, *, by_name: bool) -> Condition:
            catch_alls = {"additionalProperties", "unevaluatedProperties"} & other.keywords.keys()
            if keyword == "unevaluatedProperties" and catch_alls - ({keyword} if other is part else set()):
                return True
            names = list(other.keywords.get("properties", ()))
            return either(
                by_name and bool(names) and sql("$key in ($names)", key=key, names=names),
                *(
                    self._matches(key, pattern, other)
                    for pattern in other.keywords.get("patternProperties", ())
                ),
            )

        def judge(key: Scalar, member: Value) -> Problem:
            covered = (
                both(holds, covers(other, key.text, by_name=holds is not True)) for holds, other in others
            )
            problem = self._problem(schema, member)
            if schema.body is False:
                problem = sql("$path || $key || ' is not allowed'", path=value.path_to(""), key=key.text)
            return when(negated(either(*covered)), problem)

        schema = part.child(keyword)
        declared = [
            n for holds, other in others if holds is True for n in other.keywords.get("properties", ())
        ]
        return value.each_member(judge, but=declared)

    def _of_array(self, keyword: str, argument: Any, part: Subschema, value: Json) -> Problem:
        match keyword:
            case "prefixItems":
                return first(
                    when(
                        sql("$n > $i", n=value.item_count, i=index), self._problem(schema, value.item(index))
                    )
                    for index, schema in enumerate(part.listed(keyword))
                )
            case "items" if start := len(part.keywords.get("prefixItems", ())):
                return value.each_position(lambda _, item: self._problem(part.child(keyword), item), start)
            case "items":
                return value.each_item(lambda item: self._problem(part.child(keyword), item))
            case "contains":
                count = value.count_items(
                    lambda item: as_sql(absent(self._problem(part.child(keyword), item)))
                )
                limits = {"minContains": 1} | part.keywords
                return first(
                    _size(limit, limits[limit], count, value, "item", " that `contains` accepts")
                    for limit in ("minContains", "maxContains")
                    if limit in limits
                )
            case "minItems" | "maxItems":
                return _size(keyword, argument, value.item_count, value, "item")
            case "uniqueItems" if argument:
                repeats = sql(
                    "$distinct < $count", distinct=value.distinct_item_count, count=value.item_count
                )
                return when(repeats, value.fault("has the same item twice"))
            case "unevaluatedItems":
                return self._unevaluated_items(part, value)
        return None

    def _unevaluated_items(self, part: Subschema, value: Json) -> Problem:
        def covers(other: Subschema, position: Scalar, item: Value) -> Condition:
            keywords = other.keywords
            return either(
                "items" in keywords or ("unevaluatedItems" in keywords and other is not part),
                "prefixItems" in keywords
                and sql("$i <= $n", i=position.number, n=len(keywords["prefixItems"])),
                "contains" in keywords and absent(self._problem(other.child("contains"), item)),
            )

        def judge(position: Scalar, item: Value) -> Problem:
            covered = either(*(both(holds, covers(other, position, item)) for holds, other in others))
            return when(negated(covered), self._problem(part.child("unevaluatedItems"), item))

        others = list(self._applied("array", part, value))
        return value.each_position(judge)

    def _applied(
        self, kind: str, schema: Subschema, value: Row | Json, holds: Condition = True
    ) -> Iterator[tuple[Condition, Subschema]]:
        """Each schema whose work on this value counts for `unevaluated...`, with the condition under which it does."""
        for part in schema.parts:
            yield holds, part
            alternatives = (*part.listed("anyOf"), *part.listed("oneOf"))
            others = [(absent(self._as(kind, other, value)), other) for other in alternatives]
            if "if" in part.keywords:
                test = absent(self._as(kind, part.child("if"), value))
                branches = {"if": test, "then": test, "else": negated(test)}
                others += [
                    (c, part.child(branch)) for branch, c in branches.items() if branch in part.keywords
                ]
            if kind == "object":
                others += [(value.has(name), other) for name, other in part.named("dependentSchemas").items()]
            for condition, other in others:
                yield from self._applied(kind, other, value, both(holds, condition))


def _size(keyword: str, limit: int, count: Expr, value: Value, noun: str, which: str = "") -> Problem:
    test, word = ("$count < $limit", "fewer") if keyword.startswith("min") else ("$count > $limit", "more")
    what = f"has {word} than {scalars.counted(limit, noun)}{which}"
    return when(sql(test, count=count, limit=int(limit)), value.fault(what))


def _discriminator(schemas: list[Subschema]) -> tuple[str, list[list[str]]] | None:
    """A member that every alternative requires, and each one's values of it, if they are strings that no two share."""
    for name in schemas[0].required if len(schemas) > 1 else ():
        tags = [_options(schema, name) for schema in schemas if name in schema.required]
        every = [option for options in tags for option in options]
        is_text = len(tags) == len(schemas) and all(tags) and all(isinstance(option, str) for option in every)
        if is_text and len(set(every)) == len(every):
            return name, tags
    return None


def _options(schema: Subschema, name: str) -> list[Any]:
    parts = (part for member in schema.of_property(name) for part in member.parts)
    return next((part.options for part in parts if part.options), [])
