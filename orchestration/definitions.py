"""What workspace.yaml loads: the workspace that `WEIR_WORKSPACE` names, or else the current folder."""

import os

from orchestration.defs.location import build_definitions
from orchestration.workspace import Workspace

defs = build_definitions(Workspace.open(os.environ.get("WEIR_WORKSPACE", ".")))
