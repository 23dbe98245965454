"""The blocks and failures that no later run has resolved.

The blocked candidate shows only the last block, and a run that builds other tables resolves nothing. So each block
and failure is kept here, with its table, until a run gets through on that table.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace

from orchestration.core.checks import CheckResult, Failure
from orchestration.core.locks import locked
from orchestration.core.storage import write_atomically
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.engines.warehouse import Warehouse
from orchestration.runs.changes_behind import Change

_FILE = "unresolved.json"


@dataclass
class Finding:
    """A check's result that the published generation's ledger does not have."""

    check: CheckResult
    run_id: str
    on_published: bool = False
    """It is from `weir check`, and so of the published rows. Any other is from a blocked candidate."""
    needs_run: bool = False
    """It arose while its table was current, as in a forced rebuild, so only a run can show that it is over."""
    changes: list[Change] = field(default_factory=list)
    checksum: str = ""
    """For one on the published rows: the table's."""

    def without(self, is_over: Callable[[Failure], bool]) -> "Finding | None":
        """Return it with fewer failures, or None if that leaves none."""
        left = [failure for failure in self.check.failures if not is_over(failure)]
        return replace(self, check=replace(self.check, failures=left)) if left else None


@dataclass
class RunFailure:
    """The error that stopped a run."""

    table: str | None
    """The model or landing table that could not be made. None if the error was of no one table."""
    cause: str
    place: str | None
    fix: str | None
    run_id: str
    at: str
    needs_run: bool = field(default=False, repr=False)
    """As for a `Finding`."""
    changes: list[Change] = field(default_factory=list, repr=False)


@dataclass
class Unresolved:
    findings: list[Finding] = field(default_factory=list)
    failures: list[RunFailure] = field(default_factory=list)
    blocked_run: str = ""
    """The last blocked run whose findings were entered."""
    format: int = 1

    def __bool__(self) -> bool:
        return bool(self.findings or self.failures)

    @property
    def runs(self) -> list[str]:
        """List the runs that were blocked or have failed."""
        blocked = (f.run_id for f in self.findings if f.check.blocking and not f.on_published)
        return sorted({*blocked, *(failure.run_id for failure in self.failures)})


_FORMAT = StoredFormat(Unresolved, 1)


def read_unresolved(warehouse: Warehouse) -> Unresolved:
    """Read them, with those of a blocked candidate that an earlier release or another machine has left."""
    found, path = Unresolved(), warehouse.folder / _FILE
    with contextlib.suppress(FileNotFoundError, DamagedError):
        found = _FORMAT.load(path.read_bytes(), path)
    if (blocked := warehouse.blocked()) and (ledger := blocked.ledger).run_id != found.blocked_run:
        found.blocked_run = ledger.run_id
        add_findings(found, [Finding(check, ledger.run_id) for check in ledger.checks if check.failures])
    return found


def add_findings(unresolved: Unresolved, new: list[Finding]) -> None:
    """Enter findings. An earlier one of the same check keeps only the periods that the new one does not name."""
    for finding in new:
        kept = (_not_replaced(old, finding) for old in unresolved.findings)
        unresolved.findings = [*filter(None, kept), finding]


def _not_replaced(old: Finding, new: Finding) -> Finding | None:
    if (old.check.model, old.check.name, old.on_published) != (
        new.check.model,
        new.check.name,
        new.on_published,
    ):
        return old
    named = {failure.period for failure in new.check.failures}
    return old.without(lambda failure: failure.period in named)


@contextlib.contextmanager
def editing_unresolved(warehouse: Warehouse) -> Iterator[Unresolved]:
    """Give them to be changed in place, and store the result. `weir check` does this without the writer's lock."""
    path = warehouse.folder / _FILE
    with locked(path.with_suffix(".lock")):
        unresolved = read_unresolved(warehouse)
        yield unresolved
        if unresolved or warehouse.blocked():
            write_atomically(path, json.dumps(asdict(unresolved), default=str))
        else:
            path.unlink(missing_ok=True)
