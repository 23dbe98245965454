"""Parses and compiles each Jinja text once.

dbt parses each of its 500 macros twice as it reads a project, and compiles a text each time that it renders it. What
comes of dbt's own macros and weir's is kept in the user's cache. What comes of a project's is kept only in memory.
"""

import copyreg
import io
import marshal
import pickle
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import dbt.include
import jinja2
from dbt_common.clients import jinja as dbt_jinja
from dbt_common.clients.jinja import MacroFuzzEnvironment

from orchestration.core.bundled import bundled
from orchestration.project.speedups.user_cache import CACHE

_MOST_TEXTS = 4096
_thread = threading.local()


def install() -> None:
    MacroFuzzEnvironment.parse = _parse  # type: ignore[method-assign,assignment]
    MacroFuzzEnvironment.compile = _compile  # type: ignore[method-assign,assignment]


def compile_installed_macros() -> None:
    """Compile now each macro that a run may call, and leave it in dbt's own cache of templates."""
    kinds = {"macro", "materialization", "test", "data_test"}
    for text in _installed_macro_files():
        for block in dbt_jinja.extract_toplevel_blocks(text.strip(), kinds, collect_raw_data=False):
            source = block.full_block or ""
            dbt_jinja.template_cache.file_cache[source] = dbt_jinja.get_template(source, {})


@cache
def _installed_macro_files() -> list[str]:
    """Return the text of each macro file of dbt, its adapters and weir."""
    folders = [*map(Path, dbt.include.__path__), bundled("dbt_project") / "macros" / "weir"]
    folders.append(Path(__file__).parents[1] / "macros")
    paths = sorted({path for folder in folders for path in folder.rglob("*.sql")})
    return [path.read_text(encoding="utf-8", errors="replace") for path in paths]


def _parse(environment: jinja2.Environment, source: Any, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or type(source) is not str:
        return jinja2.Environment.parse(environment, source, *args, **kwargs)

    def pickled() -> bytes:
        pickler = pickle.Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = copyreg.dispatch_table | {type(environment): lambda _: (_environment, ())}
        pickler.dump(jinja2.Environment.parse(environment, source))
        return file.getvalue()

    try:
        tree = _once("tree", source, pickled)
    except RecursionError:  # a tree can be too deep to pickle
        return jinja2.Environment.parse(environment, source)
    # Each caller gets a tree of its own, whose nodes refer to the caller's environment.
    _thread.environment = environment
    return pickle.loads(tree)


def _environment() -> jinja2.Environment:
    return _thread.__dict__.pop("environment")


def _compile(environment: jinja2.Environment, source: Any, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or type(source) is not str or dbt_jinja.MACRO_DEBUGGING:
        return jinja2.Environment.compile(environment, source, *args, **kwargs)
    # These are all that `get_environment` varies. Both can change the constants that Jinja folds.
    kind = f"code {type(environment).__name__} {environment.undefined is jinja2.Undefined}"
    return marshal.loads(
        _once(kind, source, lambda: marshal.dumps(jinja2.Environment.compile(environment, source)))
    )


def _once(kind: str, source: str, work: Callable[[], bytes]) -> bytes:
    key = f"{kind} {source}"
    if (stored := CACHE.get(key)) is not None:
        return stored
    if not (place := _in_memory(key)):
        place.append(work())
        if source.startswith("{%") and any(source in text for text in _installed_macro_files()):
            CACHE.put(key, place[0])
    return place[0]


@lru_cache(maxsize=_MOST_TEXTS)
def _in_memory(key: str) -> list[bytes]:
    """Return the place for what comes of a text. It is empty until that has been worked out."""
    return []
