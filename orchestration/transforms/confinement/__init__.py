"""Refuses a spec that reaches beyond its inputs. It is for specs that the workspace's owner did not write."""

from orchestration.transforms.confinement.allowed import Allowed, NotAllowed
from orchestration.transforms.confinement.queries import require_confined_plan
from orchestration.transforms.confinement.spec import require_confined

__all__ = ["Allowed", "NotAllowed", "require_confined", "require_confined_plan"]
