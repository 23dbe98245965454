"""The keys that say which model wrote a spec, and who accepted it."""

from pydantic import Field

from orchestration.transforms.spec.base import Keys, Name


class Generated(Keys):
    model: str | None = None
    at: str | None = None
    prompt: str | None = None


class Acceptance(Keys):
    by: Name
    at: Name
    digest: Name = Field(description="A hash of the spec as it was accepted.")
