"""The part of an engine that reading a dbt project needs. `engines.engine.Engine` adds the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestration.core.capabilities import Capabilities
from orchestration.core.project import Profile
from orchestration.sql.dialect import Dialect

if TYPE_CHECKING:
    from orchestration.project.profile import DbtTarget


class Adapter(ABC):
    name: str
    """The `type` of a dbt target that chooses it."""
    title: str
    """Its name in a sentence."""
    packages: tuple[str, ...]
    """The Python packages besides dbt-core whose release can change a table."""
    transforms_folder: str
    """Where its hydrated transforms are, within `.weir/`."""
    built_as_tables: tuple[str, ...] = ()
    """The materializations whose rows could change after the checks, and that are built as tables instead."""
    capabilities: Capabilities
    dialect: Dialect

    @cached_property
    def tool_versions(self) -> list[str]:
        """The installed releases of the tools that build a table."""
        from importlib.metadata import version

        return [version(name) for name in ("dbt-core", *self.packages)]

    def require_installed(self, target: "DbtTarget") -> None:
        """Raise if the engine needs an extra that is missing."""
        return

    @abstractmethod
    def describe(self, target: "DbtTarget") -> Profile:
        """Read what weir needs of a target."""

    @abstractmethod
    def result_settings(self, target: "DbtTarget") -> dict[str, Any]:
        """Return the target's settings that can change what a query returns."""

    @abstractmethod
    def for_candidates(self, output: Mapping[str, Any]) -> dict[str, Any]:
        """Rewrite a target of profiles.yml, so that dbt can be pointed at a candidate."""

    @abstractmethod
    def needs_catalog(self, profile: Profile, catalog: str, schema: str) -> bool:
        """Whether a table in this catalog and schema must be named in three parts."""

    def catalog_in_dbt(self, profile: Profile) -> str:
        """Return the name that plain dbt gives the target's catalog."""
        return profile.catalog

    def refusal(self, kind: str, config: Any) -> tuple[str, str] | None:
        """Return why a node with this resource type and dbt config cannot be built, and the fix. None if it can."""
        return None

    def scrub(self, target: "DbtTarget", text: str) -> str:
        """Remove the target's secrets from a message."""
        return text
