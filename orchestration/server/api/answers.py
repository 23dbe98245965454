"""The API's JSON answers, and the one form of its errors."""

import json
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from orchestration.core.results import as_json
from orchestration.errors import WeirError
from orchestration.server.problems import status_of

MOST_BODY_BYTES = 1_000_000
TOO_LARGE = WeirError(
    f"The body is too large: the limit is {MOST_BODY_BYTES:,} bytes.",
    place="body",
    fix="Move long lists of values into a table, and use `lookup`.",
)
_SEE_REFERENCE = "The reference at /docs says what each route takes."


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        """Write ASCII, as a client's text may hold half of a surrogate pair."""
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def error_answer(status: int, error: WeirError, headers: Any = None) -> Json:
    return Json({"error": as_json(error)}, status, headers)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(WeirError)
    async def expected(request: Request, error: WeirError) -> Json:
        error.place = error.place or request.url.path
        return error_answer(status_of(error), error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Json:
        first = error.errors()[0]
        cause, place = first["msg"].removeprefix("Value error, "), ".".join(map(str, first["loc"]))
        if first["type"] == "json_invalid":
            cause, place = (
                f"The body is not JSON: {first['ctx']['error']}",
                f"body, character {first['loc'][1]}",
            )
        elif isinstance(first.get("input"), bytes):
            cause = "The body must be sent with `Content-Type: application/json`"
        return error_answer(422, WeirError(f"{cause.rstrip('.')}.", place=place, fix=_SEE_REFERENCE))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Json:
        causes = {404: "There is no such route.", 405: f"This route does not take {request.method}."}
        cause = causes.get(error.status_code, f"{error.detail or HTTPStatus(error.status_code).phrase}.")
        found = WeirError(cause, place=request.url.path, fix=_SEE_REFERENCE)
        return error_answer(
            error.status_code, TOO_LARGE if error.status_code == 413 else found, error.headers
        )

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Json:
        cause = f"weir stopped on an unexpected {type(error).__name__}."
        fix = "The server's standard error has the traceback."
        return error_answer(500, WeirError(cause, place=request.url.path, fix=fix))
