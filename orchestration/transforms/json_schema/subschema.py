"""One schema within a JSON Schema, with the keywords of its draft spelt as in 2020-12."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestration.transforms.json_schema import drafts
from orchestration.transforms.json_schema.drafts import KINDS, kind_of

if TYPE_CHECKING:
    from orchestration.transforms.json_schema.files import SchemaFiles


@dataclass(frozen=True, eq=False)
class Subschema:
    body: Any
    """As it is written: an object, or true or false."""
    location: str
    """Such as `meter.json#/properties/id`."""
    draft: int
    resolver: Any
    files: "SchemaFiles"

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """Those that say what is valid."""
        if isinstance(self.body, bool):
            return {}
        if problem := drafts.malformed(self.body, self.draft):
            raise self.files.place.error(f"In {self.location}, {problem}.", "Correct the schema.")
        return drafts.modernized(self.body, self.draft)

    def child(self, *path: str | int) -> "Subschema":
        body: Any = self.keywords
        for key in path:
            body = body[key]
        return self.files.within(self, body, "/".join([self.location, *map(str, path)]))

    def listed(self, keyword: str) -> list["Subschema"]:
        return [self.child(keyword, index) for index in range(len(self.keywords.get(keyword, ())))]

    def named(self, keyword: str) -> dict[str, "Subschema"]:
        return {name: self.child(keyword, name) for name in self.keywords.get(keyword, ())}

    @cached_property
    def parts(self) -> list["Subschema"]:
        """The schemas that a value must all satisfy: those of `$ref` and `allOf`, at any depth, and this one."""
        referred = [
            self.files.follow(self, keyword) for keyword in drafts.REFERENCES if keyword in self.keywords
        ]
        return [*(part for other in (*referred, *self.listed("allOf")) for part in other.parts), self]

    def branches(self) -> Iterator["Subschema"]:
        """`parts`, and the schemas that apply to the same value only under some condition."""
        for part in self.parts:
            yield part
            single = [
                part.child(keyword) for keyword in ("if", "then", "else", "not") if keyword in part.keywords
            ]
            dependent = part.named("dependentSchemas").values()
            for other in (*part.listed("anyOf"), *part.listed("oneOf"), *single, *dependent):
                yield from other.branches()

    def children(self) -> Iterator["Subschema"]:
        for keyword in self.keywords:
            if keyword in drafts.REFERENCES:
                yield self.files.follow(self, keyword)
            elif keyword in drafts.OF_ONE_SCHEMA:
                yield self.child(keyword)
            elif keyword in drafts.OF_LISTED_SCHEMAS:
                yield from self.listed(keyword)
            elif keyword in drafts.OF_NAMED_SCHEMAS:
                yield from self.named(keyword).values()

    def of_property(self, name: str) -> list["Subschema"]:
        """The schemas that `properties` gives an object's member, whatever else the object holds."""
        return [
            part.child("properties", name)
            for part in self.parts
            if name in part.keywords.get("properties", ())
        ]

    @cached_property
    def required(self) -> list[str]:
        return [name for part in self.parts for name in part.keywords.get("required", ())]

    @property
    def options(self) -> list[Any] | None:
        """The values of this schema's own `const` or `enum`."""
        return [self.keywords["const"]] if "const" in self.keywords else self.keywords.get("enum")

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of value that may be valid. Here a `number` is one with a fraction."""
        possible = KINDS
        for part in self.parts:
            if part.body is False:
                return frozenset()
            if declared := part.keywords.get("type"):
                possible &= {*declared, *(["integer"] if "number" in declared else [])}
            if part.options is not None:
                possible &= set(map(kind_of, part.options))
            for keyword in ("anyOf", "oneOf"):
                if alternatives := part.listed(keyword):
                    possible &= {kind for other in alternatives for kind in other.kinds}
        return possible


def common_kinds(schemas: list[Subschema]) -> frozenset[str]:
    return KINDS.intersection(*(schema.kinds for schema in schemas))


def names_null(schemas: list[Subschema]) -> bool:
    """Whether these schemas list `null` among what is valid, and do not merely allow anything."""
    return "null" in (kinds := common_kinds(schemas)) and kinds != KINDS
