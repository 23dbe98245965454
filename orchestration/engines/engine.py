"""The one interface to an engine. Each engine has a folder beside this file, and is listed in `choose.py`.

Its parts are imported when they are first asked for, as most commands need few of them.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from orchestration.core.capabilities import Capabilities
from orchestration.sql.dialect import Dialect

if TYPE_CHECKING:
    from orchestration.engines.tracing import Tracing
    from orchestration.engines.translation import Translation


class Engine(ABC):
    name: str
    """The `type` of a dbt target that chooses it."""
    title: str
    """Its name in a sentence."""
    transforms_folder: str
    """Where its hydrated transforms are, within `.weir/`."""
    capabilities: Capabilities
    dialect: Dialect

    @abstractmethod
    def tracing(self) -> "Tracing":
        """What lineage needs to read its SQL."""

    @abstractmethod
    def translation(self) -> "Translation | None":
        """How a transform's SQL, which is DuckDB's, is rewritten for it. None if it runs that SQL as it is."""
