"""weir: build a dbt project on Dagster, check it, and publish all or nothing.

from orchestration import Workspace

result = Workspace.open("demo").run()
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestration.workspace import Library, Workspace

    apply = Library().apply_frame

__all__ = ["Library", "Workspace", "apply"]


def __getattr__(name: str) -> object:
    # A Python step's process imports this package too, and has no use for the API.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from orchestration import workspace

    return workspace.Library().apply_frame if name == "apply" else getattr(workspace, name)
