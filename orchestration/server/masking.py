"""Keeps restricted values out of the API's answers.

Checks and reviews are masked where they are made. This covers what the command line shows as it is: errors of the
engine, logs and watermarks.
"""

import copy
from functools import cached_property
from typing import Any

from orchestration.core.masking import MASK
from orchestration.core.project import Project
from orchestration.core.results import Result, as_json
from orchestration.errors import BuildError, UsageError, WeirError
from orchestration.lineage.masking import hidden_columns
from orchestration.runs.alerts.masking import masked, may_quote_restricted
from orchestration.runs.session import Session
from orchestration.runs.transforms.lifecycle import survey
from orchestration.workspace import Workspace

_WITHHELD = (
    "The log is withheld, as a Python step may print a restricted value. `weir transform logs` has it."
)


class Masking:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def _session(self) -> Session:
        return self._workspace.session()

    @cached_property
    def _project(self) -> Project | None:
        try:
            return self._session.project
        except WeirError:
            return None

    def _may_quote(self, tables: list[str], place: str | None = None) -> bool:
        """Whether these tables, or the model in that file, are made from anything restricted. Unknown ones may be."""
        error = WeirError("", place=place)
        error.tables = tables
        return self._project is None or may_quote_restricted(self._project, error)

    def _text(self, text: str, tables: list[str], place: str | None = None) -> str:
        shown = masked(WeirError(text)).cause
        return shown if shown != text and self._may_quote(tables, place) else text

    def error(self, error: WeirError) -> WeirError:
        """Only an error that arose from data is masked. One about an argument, a spec or a setting stays whole."""
        is_of_data = isinstance(error, BuildError) or bool(error.tables)
        if isinstance(error, UsageError) or not is_of_data or (cut := masked(error)) is error:
            return error
        if not self._may_quote(list(error.tables), error.place):
            return error
        shown = copy.copy(error)
        shown.cause, shown.fix = cut.cause, cut.fix
        return shown

    def result(self, result: Result) -> Any:
        """Give the JSON of a run, a preview or a status."""
        shown = result.to_json()
        if error := getattr(result, "error", None):
            shown["error"] = as_json(self.error(error))
        if failed := shown.get("failed"):
            failed["cause"] = self._text(failed["cause"], [failed["table"] or ""], failed["place"])
        for name, table in shown.get("tables", {}).items():
            if table["state"] == "failed":
                table["reason"] = self._text(table["reason"], [name])
        return shown

    def history_entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        return entry | {"error": entry["error"] and self._text(entry["error"], [])}

    def transform(self, shown: dict[str, Any]) -> dict[str, Any]:
        for alias, mark in shown["watermarks"].items():
            if mark["value"] is not None and self._is_restricted(shown["inputs"].get(alias), mark["cursor"]):
                mark["value"] = MASK
        return shown

    def _is_restricted(self, table: str | None, column: str) -> bool:
        """An input that the spec no longer has may have been."""
        return table is None or column.lower() in hidden_columns(self._session.ledger, table)

    def log(self, name: str, shown: dict[str, Any]) -> dict[str, Any]:
        """Mask a transform's log. Its run may have built any stale input, so theirs count too."""
        store = survey(self._workspace)
        entry = store.entries[name]
        tables = [name, *entry.reads.values()]
        if not shown["lines"] or not self._may_quote(tables):
            return shown
        artifact = store.artifact(entry)
        if artifact is None or artifact.log_only or any(file.endswith(".py") for file in artifact.files):
            return shown | {
                "lines": [{"time": shown["lines"][0]["time"], "level": "warning", "message": _WITHHELD}]
            }
        for line in (line for line in shown["lines"] if line["level"] != "info"):
            line["message"] = masked(WeirError(line["message"])).cause
        return shown
