"""The files of a JSON Schema, and the references between them. Nothing is downloaded."""

import json
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from referencing import Registry, Resource
from referencing import jsonschema as dialects
from referencing.exceptions import Unresolvable

from orchestration.config.text_files import depends_on, read_text
from orchestration.config.yaml import Place
from orchestration.errors import WeirError
from orchestration.transforms.json_schema.drafts import LATEST, draft_of
from orchestration.transforms.json_schema.subschema import Subschema

_MAX_REFERENCES = 50_000
_SPECIFICATIONS: dict[int, Any] = {
    4: dialects.DRAFT4,
    6: dialects.DRAFT6,
    7: dialects.DRAFT7,
    2019: dialects.DRAFT201909,
    2020: dialects.DRAFT202012,
}


class SchemaFiles:
    def __init__(self, path: Path, place: Place) -> None:
        self.place, self._path = place, path.absolute()
        self._bodies: dict[Path, Any] = {}
        self._ids: dict[int, Resource] = {}
        """The files that have an `$id` of their own, by the identity of their contents."""
        self._followed = 0
        if not path.is_file():
            depends_on(path)
            raise place.error(f"There is no file {path.name}.", "Give a path relative to the spec.")
        body = self._read(self._path)
        self._draft = self._draft_of(body, LATEST)
        resource = _SPECIFICATIONS[self._draft].create_resource(body)
        address = urldefrag(urljoin(self._path.as_uri(), resource.id() or "")).url
        self._paths = {address: self._path}
        """The file that stands for each address."""
        registry: Any = Registry(retrieve=self._retrieve)  # type: ignore[call-arg]
        resolver = registry.with_resource(address, resource).resolver(address)
        self.root = Subschema(body, f"{path.name}#", self._draft, resolver, self)

    def within(self, parent: Subschema, body: Any, location: str) -> Subschema:
        draft, resolver = self._draft_of(body, parent.draft), parent.resolver
        if isinstance(body, dict):
            resolver = resolver.in_subresource(_SPECIFICATIONS[draft].create_resource(body))
        return Subschema(body, location, draft, resolver, self)

    def follow(self, schema: Subschema, keyword: str) -> Subschema:
        reference = schema.keywords[keyword]
        self._followed += 1
        if self._followed > _MAX_REFERENCES:
            raise self.place.error(f"{self._path.name} has too many references.", "Flatten the schema.")
        address, _, pointer = reference.partition("#")
        file = address.rpartition("/")[2] or schema.location.partition("#")[0]
        missing = self.place.error(f"{file} has nothing at #{pointer}.", f"Correct the `{keyword}`.")
        try:
            if keyword == "$recursiveRef":
                found = dialects.lookup_recursive_ref(schema.resolver)
            else:
                found = self._lookup(schema, address, pointer)
        except (Unresolvable, ValueError) as error:
            cause = error.__cause__ and error.__cause__.__cause__
            raise cause if isinstance(cause, WeirError) else missing from None
        if not isinstance(found.contents, dict | bool):
            raise missing
        draft = self._draft_of(found.contents, schema.draft)
        return Subschema(found.contents, f"{file}#{pointer}", draft, found.resolver, self)

    def _lookup(self, schema: Subschema, address: str, pointer: str) -> Any:
        """The references within a file start from its `$id`, by whatever address it was found."""
        resolver = schema.resolver
        if address:
            file = resolver.lookup(address)
            resolver, own = file.resolver, self._ids.get(id(file.contents))
            if own:
                resolver = resolver.in_subresource(own)
        return resolver.lookup(f"#{pointer}")

    def _draft_of(self, body: Any, default: int) -> int:
        if (draft := draft_of(body, default)) not in _SPECIFICATIONS:
            raise self.place.error(
                f"weir can't check a schema of draft {draft}.", "Write it in draft 4 or a later one."
            )
        return draft

    def _retrieve(self, address: str) -> Resource:
        for path in [self._paths[address]] if address in self._paths else self._candidates(address):
            depends_on(path)
            if path.is_file():
                self._paths[address] = path
                body = self._read(path)
                resource = _SPECIFICATIONS[self._draft_of(body, self._draft)].create_resource(body)
                own = urldefrag(resource.id() or "").url
                if urlsplit(own).scheme and self._paths.setdefault(own, path) == path:
                    self._ids[id(body)] = resource
                return resource
        parts = unquote(urlsplit(address).path).split("/")
        name = "/".join(parts[-2:]) if parts[-1] == self._path.name else parts[-1]
        raise self.place.error(
            f"The schema refers to {address}, and weir downloads nothing.",
            f"Save that file as {name} beside the schema.",
        )

    def _candidates(self, address: str) -> Iterator[Path]:
        """Where a file may be: as its address is to that of a file already read, or under the end of its address."""
        wanted, known = urlsplit(address), list(self._paths.items())
        target = unquote(wanted.path)
        for other, path in known:
            base = urlsplit(other)
            if wanted[:2] == base[:2] and target.startswith("/") and base.path.startswith("/"):
                yield path.parent / posixpath.relpath(target, posixpath.dirname(unquote(base.path)))
        parts = [part for part in target.split("/") if part]
        for start in range(len(parts)):
            for _, path in known:
                found = path.parent.joinpath(*parts[start:])
                # Every Smart Data Model is a schema.json, so another one must not be taken for this one.
                if found != self._path or known[0][0].startswith("file:"):
                    yield found

    def _read(self, path: Path) -> Any:
        key = path.resolve()
        if key not in self._bodies:
            try:
                self._bodies[key] = json.loads(read_text(path, str(path)))
            except json.JSONDecodeError as error:
                place = f"{path}:{error.lineno}"
                raise WeirError(
                    f"This is not valid JSON: {error.msg}.", place=place, fix="Correct it."
                ) from None
        return self._bodies[key]
