"""What a spec's own keys say of its acceptance. They are in the file, so a clone of the project has them too."""

from typing import Any

from orchestration.config.yaml import Place
from orchestration.core.storage import digest
from orchestration.errors import ConflictError

GENERATED, ACCEPTANCE = "generated", "acceptance"


def content_digest(data: dict[str, Any]) -> str:
    """Hash what a person accepts. Comments, layout and the stage are no part of it, and the order of keys is."""
    content = {key: value for key, value in data.items() if key not in ("stage", GENERATED, ACCEPTANCE)}
    return digest(repr(content))


def recorded_acceptance(data: dict[str, Any]) -> dict[str, Any] | None:
    found = data.get(ACCEPTANCE)
    is_whole = isinstance(found, dict) and all(found.get(key) for key in ("by", "at", "digest"))
    return found if is_whole else None


def is_pending(data: dict[str, Any]) -> bool:
    """Whether a model wrote it and no one has accepted it."""
    return GENERATED in data and recorded_acceptance(data) is None


def is_accepted_as_it_stands(data: dict[str, Any]) -> bool:
    found = recorded_acceptance(data)
    return found is not None and found["digest"] == content_digest(data)


def not_accepted(name: str, place: Place | str) -> ConflictError:
    return ConflictError(
        f"{name} is a generated draft, which nothing builds until a person has accepted it.",
        place=place,
        fix=f"Read it, and then run `weir transform accept {name}`.",
    )
