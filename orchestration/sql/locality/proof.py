"""The proof's steps, in order."""

from orchestration.sql.dialect import Dialect, Fetch
from orchestration.sql.locality import syntax
from orchestration.sql.locality.claims import open_claims
from orchestration.sql.locality.evaluation import Evaluator
from orchestration.sql.locality.functions import Functions
from orchestration.sql.locality.inputs import NotLocal, Resolve
from orchestration.sql.locality.queries import QueryWalk

_LONGEST_ERROR = 160


def why_not_local(
    sql: str, *, dialect: Dialect, period: str, grain: str, lookback: int, resolve: Resolve, fetch: Fetch
) -> str | None:
    """Return None if the query can be built by period, or else a clause to follow "built whole because".

    None means that each output row of period P is made from a periodic parent's row, and depends only on
    those parents' rows in P and the `lookback` periods before it.

    That is proved for the data now in the parents. So a period that was built earlier may be kept only if
    the proof also held when it was built. This function never raises an error.
    """
    try:
        tree, words = syntax.parse(sql, dialect)
        functions = Functions(dialect, fetch, words)
        relation = QueryWalk(dialect, resolve, functions).relation(tree)
        if claims := open_claims(relation, period, grain):
            functions.refuse_macros()
            Evaluator(fetch, grain, lookback).prove(claims)
    except NotLocal as reason:
        return str(reason)
    except Exception as error:
        # The engine's errors have no common class, and building whole is right whatever went wrong.
        detail = str(error).strip().partition("\n")[0][:_LONGEST_ERROR] or type(error).__name__
        return f"its periods could not be checked ({detail})"
    return None
