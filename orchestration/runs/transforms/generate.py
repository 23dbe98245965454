"""`weir transform generate`: asks a model for a spec, has it repaired, and saves it as a draft."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from orchestration.config.yaml import dump_yaml
from orchestration.core.results import Result
from orchestration.core.storage import write_atomically
from orchestration.errors import ConflictError, UsageError, WeirError
from orchestration.runs.calls import require_range
from orchestration.runs.session import Session
from orchestration.runs.transforms import lifecycle
from orchestration.runs.transforms.generation_inputs import read_inputs
from orchestration.runs.transforms.hydration import refresh
from orchestration.sql.trees import find_name
from orchestration.transforms.acceptance import GENERATED, content_digest
from orchestration.transforms.generation.chat import Chat, Completion, Messages, ModelError
from orchestration.transforms.generation.drafting import Draft, Drafting
from orchestration.transforms.generation.endpoint import read_endpoint
from orchestration.transforms.generation.prompt import first_messages, repair_messages
from orchestration.transforms.generation.trial import DraftTrial
from orchestration.transforms.hydration.discovery import MAX_NAME
from orchestration.transforms.hydration.store import transforms_folder
from orchestration.transforms.library.catalog import Catalog

MAX_PROMPT = 20_000


@dataclass
class GeneratedDraft(Result):
    """A spec that a model wrote, and what was sent to get it."""

    name: str
    messages: list[dict[str, str]]
    """Those of the first request."""
    rows_sent: int
    withheld: list[str]
    """The restricted columns. Their values and descriptions were not sent."""
    notes: list[str]
    file: str | None = None
    """None after a dry run, as are `spec`, `digest` and `model`."""
    spec: str | None = None
    digest: str | None = None
    """Give it to `accept`, to accept only what you have read."""
    model: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    repairs: list[WeirError] = field(default_factory=list)
    """What was wrong with each earlier reply."""
    trial: DraftTrial | None = None
    """None if an input is not published, or if it failed, which `notes` then says."""


@dataclass(frozen=True)
class Request:
    name: str
    inputs: Sequence[str]
    prompt: str
    send_rows: int
    repairs: int
    timeout: float
    endpoint: str | None
    model: str | None
    replace: bool
    dry_run: bool


def generate(session: Session, request: Request) -> GeneratedDraft:
    _require_valid(request)
    name, workspace = request.name, session.workspace
    endpoint = None if request.dry_run else read_endpoint(request.endpoint, request.model)
    path, catalog = _free_path(session, request), Catalog(workspace.root)
    inputs = read_inputs(session, request.inputs, request.send_rows)
    messages = first_messages(catalog, inputs.sent, request.prompt)
    rows_sent = sum(len(item.rows or ()) for item in inputs.sent)
    result = GeneratedDraft(name, messages, rows_sent, inputs.withheld, inputs.notes)
    if endpoint is None:
        return result
    drafting = Drafting(workspace, session.warehouse.engine, session.project.name, path, catalog, inputs)
    chat = Chat(endpoint, request.timeout, session.host.progress)
    completion, draft = _converse(chat, drafting, request, messages, result.repairs)
    result.model, result.columns = completion.model, draft.columns
    result.notes += draft.notes
    if all(item.rows is not None for item in inputs.real):
        tried = drafting.try_for_user(draft)
        result.trial = tried if isinstance(tried, DraftTrial) else None
        result.notes += [tried] if isinstance(tried, str) else []
    at = datetime.now(UTC).isoformat(timespec="seconds")
    origin = {"name": name, GENERATED: {"model": completion.model, "at": at, "prompt": request.prompt}}
    result.spec = endpoint.without_key(dump_yaml(origin | draft.data))
    with lifecycle.editing(workspace):
        path = _free_path(session, request)  # It may have been taken, or accepted, while the model wrote.
        write_atomically(path, result.spec)
    result.file, result.digest = workspace.shown(path), content_digest(draft.data)
    refresh(session, edits=False)
    return result


def _converse(
    chat: Chat, drafting: Drafting, request: Request, first: Messages, refused: list[WeirError]
) -> tuple[Completion, Draft]:
    repair: Messages = []
    while True:
        chat.progress(f"Asking {chat.endpoint}" + (f" for repair {len(refused)}" if refused else ""))
        completion = chat.complete(first + repair)
        try:
            return completion, drafting.judge(completion.text, request.name)
        except WeirError as error:
            cause, fix = (
                chat.endpoint.without_key(_printable(text or "")) for text in (error.cause, error.fix)
            )
            refused.append(WeirError(cause, place=error.place, fix=fix))
        if len(refused) > request.repairs:
            raise _given_up(drafting, request, completion.text, refused)
        repair = repair_messages(completion.text, refused[-1])


def _printable(text: str) -> str:
    """An error may quote the reply, at any length and with a terminal's control characters."""
    return "".join(char if char.isprintable() else " " for char in text[:1000])


def _given_up(drafting: Drafting, request: Request, reply: str, refused: list[WeirError]) -> ModelError:
    kept = transforms_folder(drafting.workspace) / "refused" / f"{request.name}.txt"
    write_atomically(kept, reply.encode(errors="replace"))
    tries = f"{len(refused)} " + ("reply" if len(refused) == 1 else "replies")
    return ModelError(
        f"The model gave no valid spec in {tries}, so no draft was saved. The last: {refused[-1].cause}",
        place=drafting.workspace.shown(kept),
        fix="Make the prompt more exact, raise --repairs, or use a larger model.",
    )


def _require_valid(request: Request) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", request.name) or len(request.name) > MAX_NAME:
        fix = f"Use up to {MAX_NAME} lower-case letters, digits and _, and start with a letter."
        raise UsageError(f"{request.name!r} can't name a transform.", place="name", fix=fix)
    if not request.prompt.strip() or len(request.prompt) > MAX_PROMPT:
        fix = f"Say what the transform should do, in up to {MAX_PROMPT:,} characters."
        raise UsageError("The prompt is empty, or too long.", place="prompt", fix=fix)
    require_range("send_rows", request.send_rows, 0, 100)
    require_range("repairs", request.repairs, 0, 10)
    require_range("timeout", request.timeout, 1, 3600)


def _free_path(session: Session, request: Request) -> Path:
    """Find the draft's file. Nothing is ever written over but a draft that no one has accepted."""
    name, workspace, store = request.name, session.workspace, lifecycle.survey(session.workspace)
    if entry := store.entries.get(name):
        if entry.pending and request.replace:
            return workspace.root / entry.file
        other = "add --replace" if entry.pending else f"delete it with `weir transform delete {name}`"
        raise ConflictError(
            f"There is already a transform '{name}'.", place=entry.file, fix=f"Use another name, or {other}."
        )
    for table in (name, f"{name}_quarantine", f"{name}_warnings", f"{name}_vault"):
        if found := find_name(table, session.project.nodes):
            place = session.project.nodes[found].path
            raise ConflictError(
                f"The project already builds '{found}'.", place=place, fix="Use another name."
            )
    path = store.specs_dir / f"{name}.yaml"
    if path.exists() or path.is_symlink():
        raise ConflictError("This file is in the way.", place=workspace.shown(path), fix="Use another name.")
    return path
