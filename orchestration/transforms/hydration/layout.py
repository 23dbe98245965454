"""The files that dbt reads: those of each current artifact, or a stand-in for a transform that has none."""

from collections.abc import Collection
from pathlib import Path

from orchestration import engines
from orchestration.core.storage import digest, write_atomically
from orchestration.engines.engine import Engine
from orchestration.sql import literal
from orchestration.transforms.hydration.store import TransformState, TransformStore


def wanted_files(
    store: TransformStore, *, without: Collection[str] = (), detached: bool = False
) -> dict[str, str]:
    """The text of each file, by path.

    With `detached`, every transform is a stand-in that reads nothing, so that dbt can read any project.
    """
    files: dict[str, str] = {}
    for entry in store.active():
        artifact = store.artifact(entry)
        if entry.name in without:
            continue
        if artifact and not detached:
            files |= artifact.files
        elif entry.creates_table:
            models = artifact.models if artifact else [entry.name, f"{entry.name}_quarantine"]
            files |= {f"models/{model}.sql": _stand_in(entry, detached, store.engine) for model in models}
    if any("weir_transform_" in text for text in files.values()):
        files["macros/weir_transform_history.sql"] = _history_macros(store.engine)
    return files


def _history_macros(engine: Engine) -> str:
    """The macros that read a model's earlier rows and watermarks: the common ones, then the engine's own."""
    common = Path(engines.__file__).parent
    paths = (folder / "transform_macros.sql" for folder in (common, common / engine.name))
    return "\n\n".join(path.read_text(encoding="utf-8") for path in paths)


def _stand_in(entry: TransformState, detached: bool, engine: Engine) -> str:
    """A model that only fails, so that others can refer to the transform. A run that reaches it hydrates it."""
    from orchestration.transforms.hydration.jinja import reference

    tables = () if detached else entry.reads.values()
    reads = "".join(f"-- depends_on: {{{{ {reference(table)} }}}}\n" for table in tables)
    config = f"{{{{ config(materialized='table', meta=dict(weir=dict(transform='{entry.name}'))) }}}}\n"
    failure = engine.dialect.fail(literal(f"{entry.name} is not hydrated"))
    return f"{config}{reads}select {failure} as not_hydrated\n"


def is_laid_out(store: TransformStore, files: dict[str, str]) -> bool:
    return store.laid_out == digest(files) and all((store.folder / path).is_file() for path in files)


def lay_out(store: TransformStore, files: dict[str, str]) -> None:
    """Leave exactly these files, and save the state. A file that is right is not touched."""
    store.laid_out = ""
    store.save()
    for path in [*store.folder.glob("models/*"), *store.folder.glob("macros/*")]:
        if str(path.relative_to(store.folder)) not in files:
            path.unlink()
    for name, text in files.items():
        path = store.folder / name
        if not path.is_file() or path.read_bytes() != text.encode():
            write_atomically(path, text)
    store.laid_out = digest(files)
    store.save()
