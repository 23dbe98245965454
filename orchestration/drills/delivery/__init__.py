"""How a fault reaches a candidate: in the form in which each kind of source gets its real rows."""

from orchestration.core.project import Node
from orchestration.drills.delivery.external import ExternalDelivery, relation_of
from orchestration.drills.delivery.interface import Delivery
from orchestration.drills.delivery.landing import LandingDelivery
from orchestration.drills.delivery.seed import SeedDelivery
from orchestration.drills.delivery.stored import StoredDelivery
from orchestration.drills.sources import source_kind
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session

__all__ = ["Delivery", "delivery_of", "relation_of"]

_KINDS: dict[str, type[Delivery]] = {
    "landing": LandingDelivery,
    "seed": SeedDelivery,
    "stored": StoredDelivery,
    "external": ExternalDelivery,
}


def delivery_of(session: Session, baseline: Candidate, node: Node) -> Delivery:
    return _KINDS[source_kind(node)](session, baseline, node)
