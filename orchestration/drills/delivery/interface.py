"""What drills need of each kind of source."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

from orchestration.core.project import Node
from orchestration.drills.faults import Fault
from orchestration.drills.results import DrillRequest
from orchestration.drills.target import DrillTarget
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


class Delivery(ABC):
    needs_control = False
    """Whether the rows arrive by another route than the real ones, so that it must be tried with no fault first."""

    def __init__(self, session: Session, baseline: Candidate, node: Node) -> None:
        self.session, self.baseline, self.node = session, baseline, node

    @abstractmethod
    def open(self, request: DrillRequest) -> AbstractContextManager[DrillTarget]:
        """Make the source's rows readable, and choose what to corrupt in them."""

    @abstractmethod
    def deliver(
        self, faulty: Candidate, target: DrillTarget, fault: Fault
    ) -> AbstractContextManager[Session]:
        """Put the fault in a copy of the baseline. Within the block, that is built with the session given."""

    def period_of(self, target: DrillTarget, fault: Fault) -> str | None:
        """The only period that the fault touches, if there is one."""
        return target.period
