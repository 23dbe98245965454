"""Keeps restricted values out of the API's answers.

Checks and reviews are masked where they are made. This covers what the command line shows as it is: errors of the
engine, logs and watermarks. A new error is judged by what its tables read. A stored one is of code that may have read
something else, so it is masked if anything in the project is restricted.
"""

import copy
import re
from dataclasses import replace
from functools import cached_property
from typing import Any

from orchestration.core.masking import MASK
from orchestration.core.project import Project
from orchestration.core.request import RunRequest
from orchestration.core.results import as_json
from orchestration.errors import BuildError, UsageError, WeirError
from orchestration.lineage.masking import hidden_columns
from orchestration.runs.alerts.masking import masked, may_quote_restricted
from orchestration.runs.previews.results import Preview
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session
from orchestration.runs.status import Status
from orchestration.runs.transforms.lifecycle import survey
from orchestration.runs.transforms.results import STEP_STARTS
from orchestration.transforms.hydration.store import hydration_state
from orchestration.workspace import Workspace

_WITHHELD = (
    "The rest is withheld, as a Python step may print a restricted value. `weir transform logs` has it."
)
_BEFORE_AN_ERROR = re.compile(r"(?:from the data's|not (?:be )?written|not be worked out): ")
"""The words after which a notice quotes an error of the engine."""


class Masking:
    def __init__(self, workspace: Workspace, request: RunRequest | None = None) -> None:
        """`request` is that of the run or preview whose result is shown, as its variables may change the graph."""
        self._workspace, self._request = workspace, request

    @cached_property
    def _session(self) -> Session:
        if request := self._request:
            return Session(replace(self._workspace.current(), target=request.target), request.variables)
        return self._workspace.session()

    @cached_property
    def _project(self) -> Project | None:
        try:
            return self._session.project
        except WeirError:
            return None

    @cached_property
    def _has_restricted(self) -> bool:
        """A project that cannot be read may have."""
        return self._project is None or may_quote_restricted(self._project, WeirError(""))

    def _may_quote(self, error: WeirError) -> bool:
        store = survey(self._workspace)
        # A preview builds a transform's edits, which the project does not have until they are hydrated.
        has_edits = any(hydration_state(store, entry) != "hydrated" for entry in store.active())
        if self._request is None or self._project is None or has_edits:
            return self._has_restricted
        return may_quote_restricted(self._project, error)

    def _stored(self, text: str) -> str:
        shown = masked(WeirError(text)).cause
        return shown if shown != text and self._has_restricted else text

    def _notice(self, text: str) -> str:
        found = _BEFORE_AN_ERROR.search(text)
        return text[: found.end()] + MASK if found and self._has_restricted else text

    def error(self, error: WeirError) -> WeirError:
        """Only an error that arose from data is masked. One about an argument, a spec or a setting stays whole."""
        is_of_data = isinstance(error, BuildError) or bool(error.tables)
        if isinstance(error, UsageError) or not is_of_data or (cut := masked(error)) is error:
            return error
        if not self._may_quote(error):
            return error
        shown = copy.copy(error)
        shown.cause, shown.fix = cut.cause, cut.fix
        return shown

    def result(self, result: RunResult | Preview) -> Any:
        return result.to_json() | {
            "error": result.error and as_json(self.error(result.error)),
            "notices": list(map(self._notice, result.notices)),
        }

    def status(self, status: Status) -> Any:
        shown = status.to_json()
        for error in filter(None, (shown["error"], shown["failed"])):
            error["cause"] = self._stored(error["cause"])
        for table in shown["tables"].values():
            if table["state"] == "failed":
                table["reason"] = self._stored(table["reason"])
        return shown

    def history_entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        return entry | {"error": entry["error"] and self._stored(entry["error"])}

    def transform(self, shown: dict[str, Any]) -> dict[str, Any]:
        for alias, mark in shown["watermarks"].items():
            if mark["value"] is not None and self._is_restricted(shown["inputs"].get(alias), mark["cursor"]):
                mark["value"] = MASK
        return shown

    def _is_restricted(self, table: str | None, column: str) -> bool:
        """An input that the spec no longer has may have been."""
        return table is None or column.lower() in hidden_columns(self._session.ledger, table)

    def log(self, shown: dict[str, Any]) -> dict[str, Any]:
        """Mask a transform's log. It is that of a whole run, which may have built any other table too."""
        lines = []
        for line in shown["lines"]:
            is_error = line["level"] != "info"
            lines.append(line | {"message": self._stored(line["message"])} if is_error else line)
            if line["message"].startswith(STEP_STARTS) and self._has_restricted:
                lines.append(line | {"level": "warning", "message": _WITHHELD})
                break
        return shown | {"lines": lines}
