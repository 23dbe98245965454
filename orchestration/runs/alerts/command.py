"""`weir alerts`: shows where alerts go, and tests each destination."""

from dataclasses import dataclass

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.results import Result
from orchestration.engines.choose import open_warehouse
from orchestration.errors import WeirError
from orchestration.runs.alerts.delivery import deliver
from orchestration.runs.alerts.destinations import URLS, read_destinations
from orchestration.runs.alerts.log import Alert, AlertStore
from orchestration.runs.alerts.wording import Writer


@dataclass
class AlertDestination:
    """One URL, which is never shown."""

    name: str
    """Its variable, its position there and its scheme."""
    events: list[str]
    owed: list[str]
    """The titles of the alerts that the next run will send it."""
    delivered: bool | None = None
    """Whether it took the test, if one was sent."""
    failure: str | None = None


@dataclass
class AlertSetup(Result):
    """Where alerts go."""

    destinations: list[AlertDestination]
    notices: list[str]

    @property
    def exit_status(self) -> int:
        return int(any(destination.failure for destination in self.destinations))


def alert_setup(workspace: WorkspaceFolder, test: bool) -> AlertSetup:
    destinations, notices = read_destinations()
    if test and not destinations:
        fix = "Set it to one or more of Apprise's URLs, such as slack://TOKEN_A/TOKEN_B/TOKEN_C."
        raise WeirError("There is nowhere to send a test.", place=URLS, fix=fix)
    warehouse = open_warehouse(workspace)
    log = AlertStore(workspace, warehouse).read()
    shown = {
        d: AlertDestination(d.name, list(d.events), [a.title for a in log.owed(d)]) for d in destinations
    }
    if test:
        writer = Writer(workspace, warehouse.chosen_target)
        tests = {d: [Alert("test", *writer.test(d.events), [])] for d in destinations}
        for destination, delivery in deliver(tests).items():
            shown[destination].delivered, shown[destination].failure = bool(delivery.sent), delivery.failure
    return AlertSetup(list(shown.values()), notices)
