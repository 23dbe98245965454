"""The path from which patterns import `digest`."""

from orchestration.core.storage import digest

__all__ = ["digest"]
