"""What a preview starts from: its target's published generation, another target's, or a copy of a published file."""

from dataclasses import replace
from pathlib import Path

from orchestration.engines.choose import ENGINES, open_warehouse
from orchestration.engines.warehouse import Generation, Warehouse
from orchestration.errors import UsageError, did_you_mean
from orchestration.project.profile import DbtTarget
from orchestration.runs.session import Session


def choose_base(session: Session, given: str | Path | None) -> Warehouse | Path:
    """A text is a target if the profile has one of that name, and else a file."""
    own = session.warehouse
    if given is None or given == own.target_name:
        return own
    targets = DbtTarget(session.workspace, session.target, session.variables, ENGINES).outputs
    if isinstance(given, str) and given in targets:
        other = open_warehouse(replace(session.workspace, target=given), session.variables)
        if other.engine is not own.engine:
            raise UsageError(
                f"The target '{given}' is on {other.engine.title}, and '{own.target_name}' on {own.engine.title}.",
                place="--base",
                fix=f"Preview on that target itself, with --target {given}. It publishes nothing.",
            )
        if other.published() is None:
            fix = f"Run `weir run --target {given}`, or give a copy of its warehouse file."
            raise UsageError(f"The target '{given}' has published nothing here.", place="--base", fix=fix)
        return other
    if not (path := Path(given).expanduser().absolute()).is_file():
        raise UsageError(
            f"'{given}' is neither a target nor a file.",
            place="--base",
            fix=f"Give a copy of a published warehouse.duckdb, or a target. {did_you_mean(str(given), targets)}",
        )
    return path


def describe_base(session: Session, source: Warehouse | Path, base: Generation | None) -> str:
    if base is None:
        return "an empty warehouse"
    if isinstance(source, Path):
        return f"generation {base.number} in {source.name}"
    return f"generation {base.number}" + ("" if source is session.warehouse else f" of {source.target_name}")


def target_of_base(session: Session, source: Warehouse | Path, base: Generation | None) -> str | None:
    """Name the target that the base was built for, if that is another than the preview's."""
    if source is session.warehouse or base is None:
        return None
    name = base.ledger.built_for or base.ledger.target if isinstance(source, Path) else source.target_name
    return name if name and name != session.warehouse.target_name else None
