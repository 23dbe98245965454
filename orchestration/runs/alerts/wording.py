"""What an alert says: what happened, where, which generation stands, and what to do."""

import os
import re
import socket
from dataclasses import dataclass
from urllib.parse import quote

from orchestration.core import periods
from orchestration.core.checks import CheckResult, Failure
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.masking import MASK
from orchestration.errors import WeirError
from orchestration.runs.alerts.destinations import read_destinations

LINK_VARIABLE = "WEIR_DAGSTER_URL"
_SHOWN_CHECKS, _LONGEST_LINE, _LONGEST_TITLE = 5, 400, 150
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MARKUP = re.compile(r"(?<!\w)@(?=[\w!&])|<(?=[!#]|at>|\w+:)|\](?=\()", re.IGNORECASE)
"""The start of a mention or of a link that hides its address. Some services act on these even in plain text."""

Failing = list[tuple[CheckResult, list[Failure]]]


@dataclass(frozen=True)
class Writer:
    """Words the alerts of one run."""

    workspace: WorkspaceFolder
    target: str | None
    run_id: str | None = None
    generation: int | None = None
    is_generation_known: bool = True

    def blocked(self, failing: Failing, advice: list[str]) -> tuple[str, str]:
        advice = advice or ["See what is blocked: weir status"]
        return self._text(f"Blocked by {_names(failing)}", [self._standing, "", *_listed(failing)], advice)

    def published_fails(self, failing: Failing) -> tuple[str, str]:
        lines = [f"Generation {self.generation} is published, and its rows fail.", "", *_listed(failing)]
        advice = ["See the failing rows: weir check", "Correct the files or the models, then: weir run"]
        return self._text(f"The published data fails {_names(failing)}", lines, advice)

    def failed(self, error: WeirError, what: str) -> tuple[str, str]:
        lines = [self._standing, "", *error.cause.splitlines()[:_SHOWN_CHECKS]]
        lines += [f"In: {error.place}"] if error.place else []
        return self._text(f"The {what} failed", lines, [error.fix or "Correct that, and run again."])

    def warned(self, failing: Failing) -> tuple[str, str]:
        lines = [
            f"Generation {self.generation} is published, as a warning blocks nothing.",
            "",
            *_listed(failing),
        ]
        return self._text(f"Warning from {_names(failing)}", lines, ["See the failing rows: weir check"])

    def recovered(self, how: str, earlier: list[str], waived: Failing) -> tuple[str, str]:
        lines = [how, "", *(f"No longer: {title.partition('] ')[2]}" for title in earlier)]
        lines += [
            f"Waived: {_place(check, found)}, because: {found[0].waiver}"
            for check, found in waived[:_SHOWN_CHECKS]
        ]
        return self._text("Recovered", lines, [])

    def test(self, events: tuple[str, ...]) -> tuple[str, str]:
        lines = [f"This is a test, and nothing is wrong. You will be told of: {', '.join(events)}."]
        return self._text("Test", lines, [])

    @property
    def _standing(self) -> str:
        if not self.is_generation_known:
            return "The warehouse could not be read. It keeps its last published generation."
        stands = f"generation {self.generation} stands" if self.generation else "there is no generation yet"
        return f"Nothing was published, and {stands}."

    def _text(self, headline: str, lines: list[str], advice: list[str]) -> tuple[str, str]:
        root, target = self.workspace.root, f", target {self.target}" if self.target else ""
        where = [f"Workspace: {root} on {socket.gethostname()}{target}"]
        if self.run_id:
            link = os.environ.get(LINK_VARIABLE, "").rstrip("/")
            where.append(f"Run: {link}/runs/{quote(self.run_id)}" if link else f"Run: {self.run_id}")
        body = [*lines, *(["", "What to do:", *advice] if advice else []), "", *where]
        # Apprise does not escape a title for every service.
        title = re.sub(r"[<>`*\[\]]", "", f"{root.name}{target}\0{headline}").replace("\0", "] ", 1)
        return _inert(f"[weir {title}", _LONGEST_TITLE), "\n".join(
            _inert(line, _LONGEST_LINE) for line in body
        )


def _inert(line: str, longest: int) -> str:
    """Make one short line that holds no alert's URL, and that no service takes for more than text."""
    for destination in read_destinations()[0]:
        line = line.replace(destination.url, MASK) if "://" in destination.url else line
    line = _CONTROL.sub(" ", line)
    line = line if len(line) <= longest else f"{line[: longest - 3]}..."
    return _MARKUP.sub("\\g<0>\u200b", line)


def _names(failing: Failing) -> str:
    check, more = failing[0][0], len(failing) - 1
    return f"{check.name} on {check.model}" + (f" and {more} more" if more else "")


def _place(check: CheckResult, failures: list[Failure]) -> str:
    when = periods.describe({failure.period for failure in failures} - {periods.WHOLE})
    return f"{check.name} on {check.model}" + (f" ({when})" if when else "")


def _listed(failing: Failing) -> list[str]:
    """Describe checks. Their results are masked already, and no row of data is sent at all."""
    lines = []
    for check, failures in failing[:_SHOWN_CHECKS]:
        rows = sum(failure.rows for failure in failures)
        facts = [f"{rows:,} row{'s' * (rows != 1)}"] if rows else []
        if check.observed and check.threshold and not check.unknown:
            is_count = check.observed.endswith(" failing rows")
            facts += [] if is_count else [f"observed {check.observed}"]
            facts.append(f"threshold: {check.threshold}")
        facts.append(check.unknown or next((failure.detail for failure in failures), ""))
        lines.append(f"{_place(check, failures)}: {'; '.join(filter(None, facts))}".removesuffix(": "))
    more = len(failing) - _SHOWN_CHECKS
    return lines + ([f"And {more} more."] if more > 0 else [])
