"""A JSON Schema as the schema of a table's rows: its properties as columns, and what it leaves unchecked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.config.yaml import Place
from orchestration.transforms.json_schema import drafts
from orchestration.transforms.json_schema.formats import FORMATS
from orchestration.transforms.json_schema.subschema import Subschema, common_kinds, names_null

_TYPES = {
    frozenset({"string"}): "string",
    frozenset({"integer"}): "long",
    frozenset({"number"}): "double",
    frozenset({"integer", "number"}): "double",
    frozenset({"boolean"}): "boolean",
    frozenset({"object"}): "json",
    frozenset({"array"}): "json",
}
_OF_THE_TEXT = {"pattern", "minLength", "maxLength", "enum", "const", "anyOf", "oneOf", "not", "if"}
"""A timestamp does not keep the text that these keywords would judge."""


def type_for(kinds: frozenset[str]) -> str:
    """The type of a field that holds these kinds of value."""
    return _TYPES.get(kinds - {"null"}, "any")


@dataclass
class Property:
    name: str
    required: bool
    schemas: list[Subschema]
    """Those that always apply to it."""
    mentions: list[Subschema] = field(default_factory=list)
    """Also those that apply only under some condition."""

    @property
    def parts(self) -> list[Subschema]:
        return [part for schema in self.schemas for part in schema.parts]

    @property
    def nullable(self) -> bool:
        return names_null(self.schemas)

    @property
    def description(self) -> str | None:
        written = (
            part.body.get("description") for part in reversed(self.parts) if isinstance(part.body, dict)
        )
        return next((text for text in written if isinstance(text, str)), None)

    @property
    def type(self) -> str:
        type_ = type_for(common_kinds(self.schemas))
        formats = {part.keywords["format"] for part in self.parts if "format" in part.keywords}
        if type_ == "string" and formats == {"date"}:
            return "date"
        is_plain = all(_OF_THE_TEXT.isdisjoint(part.keywords) for part in self.parts)
        return "timestamp" if type_ == "string" and formats == {"date-time"} and is_plain else type_

    @property
    def named_kinds(self) -> set[str]:
        """The kinds of value that any of its schemas asks for."""
        branches = (branch for schema in self.mentions for branch in schema.branches())
        return {kind for branch in branches if branch.kinds != drafts.KINDS for kind in branch.kinds}


@dataclass(frozen=True)
class RowSchema:
    file: str
    place: Place
    root: Subschema
    properties: dict[str, Property]
    notes: list[str]


def read_schema(path: Path, place: Place) -> RowSchema:
    from orchestration.transforms.json_schema.files import SchemaFiles

    try:
        root = SchemaFiles(path, place).root
        notes = [f"{place}: {note}" for note in _unchecked(root)]
        properties = _properties(root)
        is_of_objects = "object" in root.kinds
    except (AttributeError, TypeError):
        is_of_objects = False
    except RecursionError:
        raise place.error(
            f"The references of {path.name} go round in a circle.", "Correct the `$ref`."
        ) from None
    if not is_of_objects:
        raise place.error(
            f"{path.name} is not a JSON Schema of an object.",
            "Give the schema of one row, and check it against its metaschema.",
        )
    if not properties:
        raise place.error(f"{path.name} declares no properties.", "Give the schema of one row.")
    spellings: dict[str, str] = {}
    for name in properties:
        if (other := spellings.setdefault(name.lower(), name)) != name:
            raise place.error(
                f"The properties '{other}' and '{name}' differ only in case, and a table's columns can't.",
                "Rename one.",
            )
    return RowSchema(path.name, place, root, properties, notes)


def _properties(root: Subschema) -> dict[str, Property]:
    branches = list(root.branches())
    names = [
        *(name for part in root.parts for name in part.keywords.get("properties", ())),
        *root.required,
        *(name for branch in branches for name in branch.keywords.get("properties", ())),
    ]
    found = {name: Property(name, name in root.required, root.of_property(name)) for name in names}
    for branch in branches:
        for name, schema in branch.named("properties").items():
            found[name].mentions.append(schema)
    return found


def _reachable(root: Subschema) -> Iterator[Subschema]:
    waiting, seen = [root], set()
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema.body, bool) and id(schema.body) not in seen:
            seen.add(id(schema.body))
            list(schema.branches())  # References that go round in a circle fail here, and not in a later use.
            yield schema
            waiting += reversed(list(schema.children()))


def _unchecked(root: Subschema) -> Iterator[str]:
    """A note for each keyword or format that checks nothing, at the first place that has it."""
    first: dict[str, str] = {}
    for schema in _reachable(root):
        for keyword in drafts.unchecked(schema.body, schema.draft):
            is_hidden = "$ref" in schema.body and schema.draft <= 7
            why = (
                "this draft ignores what stands beside `$ref`"
                if is_hidden
                else "it is no assertion of this draft"
            )
            first.setdefault(f"`{keyword}` is not checked, as {why}", schema.location)
        if (name := schema.keywords.get("format")) and name not in FORMATS:
            first.setdefault(f"the format '{name}' is not checked", schema.location)
    return (f"{what} ({location})." for what, location in first.items())
