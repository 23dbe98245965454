"""Runs the server of one workspace until it is interrupted."""

import contextlib
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

from orchestration.core.cancelling import cancellable
from orchestration.core.locks import locked
from orchestration.core.storage import write_atomically
from orchestration.errors import BuildError, WeirError
from orchestration.runs.dagster_sync.ui import HOST, listen
from orchestration.runs.serving import Server
from orchestration.server.token import api_token
from orchestration.server.warm.workers import Workers, warm_workers
from orchestration.workspace import Workspace

_STOP_SECONDS = 20


def serve(workspace: Workspace, port: int, parent_module: str, on_ready: Callable[[Server], None]) -> None:
    """`parent_module` is run as the warm parent. On the way out, the runs that the API started are cancelled."""
    folder = workspace.state_dir / "server"

    def refuse() -> NoReturn:
        fix = "Use that one, or stop it first."
        raise WeirError("A server is already running for this workspace.", place=workspace.root, fix=fix)

    workspace.prepare()
    with cancellable() as cancellation, contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / "lock", refuse))
            token, token_file = api_token(folder / "token")
            listener = stack.enter_context(listen(port))
            workers = stack.enter_context(warm_workers(parent_module))
            stack.enter_context(_api(workspace, workers, token, listener))
            write_atomically(link := folder / "socket", workers.address)
            stack.callback(link.unlink, missing_ok=True)
            url = f"http://{HOST}:{listener.getsockname()[1]}"
            on_ready(Server(url, str(token_file) if token_file else None, os.getpid(), token))
            # With a time limit, so that a signal which another thread has taken is heard.
            while workers.parent.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    workers.parent.wait(1)
            raise BuildError("The process that forks the workers has stopped.", fix="Run `weir serve` again.")
        except KeyboardInterrupt:
            cancellation.dismiss()


@contextlib.contextmanager
def _api(workspace: Workspace, workers: Workers, token: str, listener: socket.socket) -> Iterator[None]:
    import uvicorn

    from orchestration.server.api.app import make_app
    from orchestration.server.runs.queue import RunQueue
    from orchestration.server.runs.recovery import recover

    queue = RunQueue(workspace, workers)
    app = make_app(workspace, workers, queue, token)
    workers.call(recover, workspace)
    config = uvicorn.Config(
        app,
        log_level="warning",
        proxy_headers=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    server = uvicorn.Server(config)
    # In a thread, uvicorn leaves the signals to weir.
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        workers.stop()
        thread.join()
        queue.wait(_STOP_SECONDS)
