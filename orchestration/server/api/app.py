"""Puts the API together."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from orchestration.report.mapping_page import mapping_page
from orchestration.server.api import generate, mappings, previews, runs, state, transforms
from orchestration.server.api.answers import MOST_BODY_BYTES, Json, answer_errors
from orchestration.server.api.guards import PREFIX, Guards
from orchestration.server.api.schemas import Refusal
from orchestration.server.runs.queue import RunQueue
from orchestration.server.warm.workers import Workers
from orchestration.workspace import Workspace

_ROUTES = (
    transforms,
    generate,
    mappings,
    runs,
    state,
    previews,
)
_DESCRIPTION = f"""Builds, checks and publishes one workspace.

Every route needs a bearer token: `WEIR_API_TOKEN`, or else the text of `.weir/server/token`.
Press **Authorize** to give it.
A body is JSON, of at most {MOST_BODY_BYTES:,} bytes. Restricted values are masked."""
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": Refusal,
        "description": "The request is refused. The error says why, where, and what to do.",
    },
    "5XX": {"model": Refusal, "description": "The engine cannot be reached, or a worker has stopped."},
}


def make_app(workspace: Workspace, workers: Workers, queue: RunQueue, token: str) -> ASGIApp:
    app = FastAPIOffline(
        title="weir",
        version=version("dagster-weir"),
        description=_DESCRIPTION,
        redoc_url=None,
        default_response_class=Json,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MOST_BODY_BYTES,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.workspace, app.state.workers, app.state.runs = workspace, workers, queue
    # This declares the token in the schema. The guards are what checks it.
    bearer = Depends(HTTPBearer(auto_error=False))
    for module in _ROUTES:
        app.include_router(module.router, prefix=PREFIX, dependencies=[bearer], responses=_REFUSALS)
    app.add_api_route("/", lambda: RedirectResponse("/docs"), include_in_schema=False)
    app.add_api_route("/mappings", lambda: HTMLResponse(mapping_page()), include_in_schema=False)
    answer_errors(app)
    return Guards(app, token)
