"""What is published, stale, blocked or under mixed rules."""

from dataclasses import dataclass, field
from typing import Any

from orchestration.checks import CheckResult
from orchestration.runs.features import FEATURES
from orchestration.runs.forecast import forecast
from orchestration.runs.request import Request
from orchestration.runs.rollback import standing_rollback
from orchestration.runs.session import Session
from orchestration.runs.sources import changed_files
from orchestration.warehouse.ledger import Ledger


@dataclass
class Status:
    ledger: Ledger
    stale: dict[str, list[str]]
    """What `weir run` may build. A reader is listed though its parent may yet come out unchanged."""
    changed_files: list[str]
    blocked: list[CheckResult]
    rollback: str | None
    feature_keys: dict[str, Any] = field(default_factory=dict)
    feature_lines: list[str] = field(default_factory=list)


def status(session: Session, select: str | None = None) -> Status:
    ledger, blocked = session.ledger, session.warehouse.blocked()
    stale = forecast(session, Request(select=select))
    files = [
        session.workspace.shown(session.landing_folder(node) / name) + ("" if hash_ else " (removed)")
        for node in session.landing_tables
        for name, hash_ in sorted(changed_files(session, ledger, node).items())
    ]
    blocking = [check for check in blocked.ledger.checks if check.blocking] if blocked else []
    found = Status(ledger, stale, files, blocking, standing_rollback(session))
    for feature in FEATURES:
        keys, lines = feature.status(session)
        found.feature_keys |= keys
        found.feature_lines += lines
    return found
