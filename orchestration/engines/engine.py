"""The one interface to an engine. Each engine has a folder beside this file, and is listed in `choose.py`.

Its parts are imported when they are first asked for, as most commands need few of them.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING

from orchestration.project.adapter import Adapter

if TYPE_CHECKING:
    from orchestration.engines.tracing import Tracing
    from orchestration.engines.translation import Translation
    from orchestration.engines.warehouse import Warehouse
    from orchestration.project.profile import DbtTarget


class Engine(Adapter):
    """`Adapter` has its name, capabilities and dialect, and how it reads a dbt target."""

    @abstractmethod
    def open_warehouse(self, target: "DbtTarget") -> "Warehouse":
        """Open the generations of a target."""

    @abstractmethod
    def tracing(self) -> "Tracing":
        """What lineage needs to read its SQL."""

    @abstractmethod
    def translation(self) -> "Translation | None":
        """How a transform's SQL, which is DuckDB's, is rewritten for it. None if it runs that SQL as it is."""
