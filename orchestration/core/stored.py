"""Reads what weir has stored as JSON, in today's format or in an earlier one."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec

from orchestration.errors import WeirError

T = TypeVar("T")
Migration = Callable[[dict[str, Any]], dict[str, Any]]


class DamagedError(ValueError):
    """What is stored is not JSON, or not of its format's shape. The caller knows whether it can be made again."""


@dataclass(frozen=True)
class StoredFormat(Generic[T]):
    """A stored JSON document: the dataclass that it is read as, and its current version.

    To change a format, raise `version` and add the function that makes the new from the old to `migrations`.
    """

    type: type[T]
    version: int
    migrations: Mapping[int, Migration] = field(default_factory=dict)
    """By the version that each one reads."""
    version_key: str = "format"
    required: tuple[str, ...] = ()
    """The keys without which a document is damaged, though their fields have defaults."""

    def load(self, stored: bytes | str | Mapping[str, Any], place: object) -> T:
        """Migrate and type a document. A newer one raises a `WeirError`, and a broken one a `DamagedError`."""
        try:
            document = json.loads(stored) if isinstance(stored, bytes | str) else stored
            require_format(document[self.version_key], self.version, place)
            for version in range(document[self.version_key], self.version):
                document = self.migrations[version](dict(document)) | {self.version_key: version + 1}
            if missing := [key for key in self.required if key not in document]:
                raise KeyError(missing[0])
            return msgspec.convert(document, self.type)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedError(str(error)) from error


def require_format(found: int, supported: int, place: object) -> None:
    """Refuse something that a newer weir stored."""
    if found > supported:
        raise WeirError(
            f"This was written by a newer weir (format {found}; this one reads up to {supported}).",
            place=place,
            fix="Upgrade weir. Nothing was changed.",
        )
