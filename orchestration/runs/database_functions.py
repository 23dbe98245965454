"""The functions that a candidate has besides its engine's own. A call of one may read what the caller does not show."""

from functools import cached_property
from typing import TYPE_CHECKING

from orchestration.core.storage import digest

if TYPE_CHECKING:
    from orchestration.runs.candidate import Candidate


class DatabaseFunctions:
    def __init__(self, candidate: "Candidate") -> None:
        self._candidate = candidate

    @cached_property
    def macros(self) -> dict[str, list[str]]:
        """Each overload's body as a query, by the macro's name in lower case. The ledger is told of them."""
        found: dict[str, list[list[str]]] = {}
        for name, signature, body in self._candidate.builder.macros():
            found.setdefault(name.lower(), []).append([signature, body])
        self._candidate.ledger.macros = {name: digest(sorted(overloads)) for name, overloads in found.items()}
        return {name: [body for _, body in overloads] for name, overloads in found.items()}

    @cached_property
    def of_plugins(self) -> set[str]:
        return (
            self._candidate.builder.plugin_functions()
            if self._candidate.project.profile.has_plugins
            else set()
        )

    def refresh(self) -> None:
        """Read the macros again, as something has defined or dropped one."""
        self.__dict__.pop("macros", None)
        _ = self.macros
