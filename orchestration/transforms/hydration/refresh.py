from orchestration.transforms.hydration.store import hydration_state

__all__ = ["hydration_state"]
