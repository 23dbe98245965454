"""Has a route's work done in a warm worker, so that routes run side by side and the server never holds dbt."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from fastapi import Request

from orchestration.core.results import as_json
from orchestration.errors import WeirError
from orchestration.server.api.answers import Json
from orchestration.server.masking import Masking


def in_worker(function: Callable[..., Any]) -> Callable[..., Json]:
    """The function takes a `workspace`, and other arguments that can be pickled. It returns a result or JSON."""

    @functools.wraps(function)
    def route(request: Request, **arguments: Any) -> Json:
        answer = request.app.state.workers.call(_answer, route, arguments)
        return Json(answer, request.scope["route"].status_code or 200)

    request = inspect.Parameter("request", inspect.Parameter.KEYWORD_ONLY, annotation=Request)
    own = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(function).parameters.values()]
    route.__signature__ = inspect.Signature([request, *own])  # type: ignore[attr-defined]
    return route


def _answer(route: Any, arguments: dict[str, Any]) -> Any:
    try:
        return as_json(route.__wrapped__(**arguments))
    except WeirError as error:
        raise Masking(arguments["workspace"]).error(error) from None
