"""The arguments of `orchestration.apply`, and the choice of the engine that runs it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestration.engines.choose import CLUSTERS
from orchestration.errors import UsageError, did_you_mean
from orchestration.runs.frames.on_duckdb import apply_on_duckdb
from orchestration.runs.frames.result import AppliedFrames, history_in
from orchestration.transforms.spec.load import Transform


def apply_frames(
    transform: Transform, given: Any, previous: Any, read: Sequence[str], *, allow_external_logic: bool
) -> AppliedFrames[Any]:
    inputs, history = _by_alias(transform, given), history_in(previous)
    main = inputs[transform.main or ""]
    if engine := next((engine for engine in CLUSTERS.values() if engine.owns(main)), None):
        from orchestration.runs.frames.on_cluster import apply_on_cluster

        return apply_on_cluster(engine, transform, inputs, history, read)
    return apply_on_duckdb(transform, inputs, history, read, allow_external_logic=allow_external_logic)


def _by_alias(transform: Transform, given: Any) -> dict[str, Any]:
    """Find each input's frame, or the `Path` of its file. The main input is a frame."""
    if transform.main is None:
        raise transform.place.error(
            "This spec reads no input, so it takes no frame.", "Run it with `weir apply`."
        )
    named = dict(given) if isinstance(given, Mapping) else {transform.main: given}
    for alias in (alias for alias in named if alias not in transform.reads):
        fix = f"{did_you_mean(str(alias), transform.reads)} A dict holds a frame for each input, and not columns."
        raise UsageError(f"The spec has no input '{alias}'.", place="frame", fix=fix)
    inputs = {}
    for alias, read in transform.reads.items():
        found = named.get(alias, read.file if read.file and read.file.exists() else None)
        if found is None:
            example = ", ".join(f'"{name}": ...' for name in transform.reads)
            raise read.place.error(
                f"No frame is given for '{alias}'.", f"Pass one for each input: {{{example}}}."
            )
        inputs[alias] = Path(found) if isinstance(found, str | os.PathLike) else found
    if isinstance(inputs[transform.main], Path):
        fix = "Read it into a frame, or use `Library().apply(spec, file, out)`."
        raise UsageError(f"The input '{transform.main}' is a path, and not a frame.", place="frame", fix=fix)
    return inputs
