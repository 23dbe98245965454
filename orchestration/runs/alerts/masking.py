"""Keeps restricted values out of an error that is about to leave the machine."""

import re

from orchestration.core import graph
from orchestration.core.masking import MASK
from orchestration.core.project import Project
from orchestration.errors import WeirError
from orchestration.lineage.classification import RESTRICTED
from orchestration.lineage.read_settings import table_settings

_SAFE_START = re.compile(r"[^:'\"\n]*(?:: (?:[A-Z]\w* )*Error(?=:))?")
"""weir's own words, and the kind of a database's error."""
_ADVICE = "The rest is withheld, as it may quote a restricted value. `weir history` has it."


def may_quote_restricted(project: Project, error: WeirError) -> bool:
    """Tell whether the tables that failed are, or read, one with a restricted column. If unknown, any may have."""
    failed = set(error.tables) or {node.name for node in project.models if node.path == error.place}
    names = graph.reach(project.parents, failed & project.nodes.keys()) or project.nodes.keys()
    try:
        declared = [table_settings(project.nodes[name]) for name in names]
    except WeirError:
        return True
    return any(RESTRICTED in (settings.classification, *settings.columns.values()) for settings in declared)


def masked(error: WeirError) -> WeirError:
    """Cut an error short where it starts to quote. A database may give a value in any form, so none is looked for."""
    start = _SAFE_START.match(error.cause)
    if start is None or start[0] == error.cause:
        return error
    cause = f"{start[0]}{': ' if error.cause[start.end()] == ':' else ''}{MASK}"
    return WeirError(cause, place=error.place, fix=_ADVICE)
