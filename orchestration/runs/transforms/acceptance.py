"""`weir transform accept`: records in a spec who has read it, which lets a generated draft be built."""

from datetime import UTC, datetime

from orchestration.config.yaml import parse_yaml, with_key
from orchestration.errors import ConflictError, UsageError, WeirError
from orchestration.runs.gate import current_user
from orchestration.runs.session import Session
from orchestration.runs.transforms import lifecycle
from orchestration.transforms.acceptance import ACCEPTANCE, content_digest, is_accepted_as_it_stands
from orchestration.transforms.hydration.store import TransformState


def accept(session: Session, name: str, by: str | None, digest: str | None) -> TransformState:
    """Accept a spec as it stands, or only if it has this digest. It must hydrate, or it stays as it was."""
    who = current_user() if by is None else by.strip()
    if not (who and who.isprintable()):
        raise UsageError(f"{by!r} is no one's name.", place="by", fix="Say who accepts it, on one line.")
    entry = lifecycle.find(lifecycle.survey(session.workspace), name)

    def with_acceptance(text: str) -> str:
        data, place = parse_yaml(text, entry.file)
        if not isinstance(data, dict):
            raise place.error("This is not a spec.", "Correct it, and accept it then.")
        if digest not in (None, content_digest(data)):
            raise ConflictError(
                f"{name} is not the spec with the digest {digest}, so it was not accepted.",
                place=entry.file,
                fix=f"It has changed. Read it again; `weir transform show {name}` gives its digest.",
            )
        if is_accepted_as_it_stands(data):
            return text
        at = datetime.now(UTC).isoformat(timespec="seconds")
        return with_key(text, entry.file, ACCEPTANCE, {"by": who, "at": at, "digest": content_digest(data)})

    with lifecycle.rewritten(session.workspace, entry, with_acceptance):
        if entry.stage == "retired":
            return lifecycle.find(lifecycle.survey(session.workspace), name)
        _, [hydrated] = lifecycle.hydrate(session, [name])
        if failure := hydrated.failure:
            raise WeirError(f"{name} was not accepted. {failure.cause}", place=failure.place, fix=failure.fix)
    return hydrated
