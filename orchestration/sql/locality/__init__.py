"""Proves from its SQL that a model can be built one period at a time.

    reason = why_not_local(sql, dialect=database.dialect, period="day", grain="month", lookback=0,
                           resolve=find_parent, fetch=database.fetch)

The query is followed with most of its columns forgotten: only values computed from period columns, and
from tables that are read whole, are tracked (`terms`). That gives the parent rows that an output row may
depend on (`relations`, built by `queries`). Each dependency is a claim that one period lies within the
lookback of another (`claims`). A claim that plain equalities do not settle is evaluated by the engine over
the parents' distinct values (`evaluation`).
"""

from orchestration.sql.locality.inputs import Parent, Resolve
from orchestration.sql.locality.proof import why_not_local

__all__ = ["Parent", "Resolve", "why_not_local"]
