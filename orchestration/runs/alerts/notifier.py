"""Enters a result in the log of alerts, and then sends what is owed."""

import contextlib

from orchestration.errors import WeirError
from orchestration.runs.alerts import masking, standing
from orchestration.runs.alerts.delivery import deliver
from orchestration.runs.alerts.destinations import read_destinations
from orchestration.runs.alerts.log import AlertStore
from orchestration.runs.alerts.wording import Writer
from orchestration.runs.result import RunResult
from orchestration.runs.session import Session


class Notifier:
    def __init__(self, session: Session) -> None:
        self._session, self._warehouse = session, None
        with contextlib.suppress(WeirError):
            self._warehouse = session.warehouse
        self._destinations, self._notices = read_destinations()
        self._store = AlertStore(session.workspace, self._warehouse)
        self._is_owing = False

    def enter(self, result: RunResult) -> None:
        with self._store.editing() as log:
            if result.error:
                standing.enter_failure(log, result, self._shown(result.error), self._writer(result))
            elif result.state:
                ids = [destination.id for destination in self._destinations]
                standing.enter_state(log, result, result.state, self._writer(result), ids)
            self._is_owing = any(map(log.owed, self._destinations))

    def send(self) -> list[str]:
        """Send what is owed, and return a notice of whatever went wrong."""
        if not self._is_owing:
            return self._notices
        with self._store.sending():
            # Another process may have sent it meanwhile.
            log = self._store.read()
            owed = {
                destination: alerts for destination in self._destinations if (alerts := log.owed(destination))
            }
            deliveries = deliver(owed) if owed else {}
            with self._store.editing() as log:
                for destination, delivery in deliveries.items():
                    for alert in delivery.sent:
                        log.enter_delivery(destination, alert)
        return self._notices + [
            f"An alert to {destination.name} was not delivered: {delivery.failure}. The next run tries again."
            for destination, delivery in deliveries.items()
            if delivery.failure
        ]

    def _writer(self, result: RunResult) -> Writer:
        session, generation, is_known = self._session, result.generation, True
        if generation is None:
            try:
                published = session.warehouse.published()
                generation = published.number if published else None
            except WeirError:
                is_known = False
        target = self._warehouse.chosen_target if self._warehouse else session.target
        return Writer(session.workspace, target, result.run_id, generation, is_known)

    def _shown(self, error: WeirError) -> WeirError:
        # No row is read before the project is.
        is_private = self._session.has_project and masking.may_quote_restricted(self._session.project, error)
        return masking.masked(error) if is_private else error
