"""The files that a generation keeps for dbt's ecosystem, in a folder of their own.

A run writes them into its candidate's folder, and each engine keeps them with the generation.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

from orchestration.core.storage import write_atomically

FOLDER = "dbt"
MANIFEST, RUN_RESULTS = NAMES = ("manifest.json", "run_results.json")


def found_in(owner: Path) -> Path | None:
    """Return the folder of artifacts within a candidate's or a generation's folder, if it is complete."""
    return owner / FOLDER if all((owner / FOLDER / name).is_file() for name in NAMES) else None


def read(owner: Path) -> dict[str, str]:
    """Return the text of each artifact by its name, or nothing if there are none."""
    folder = found_in(owner)
    return {name: (folder / name).read_text(encoding="utf-8") for name in NAMES} if folder else {}


def write(owner: Path, texts: Mapping[str, str]) -> None:
    for name in NAMES:
        if name in texts:
            write_atomically(owner / FOLDER / name, texts[name], durable=True)


def pack(texts: Mapping[str, str]) -> str:
    """Give artifacts as one short ASCII text, for an engine that keeps them in a table."""
    return base64.b64encode(zlib.compress(json.dumps(texts).encode())).decode()


def unpack(packed: str) -> dict[str, str]:
    return dict(json.loads(zlib.decompress(base64.b64decode(packed)))) if packed else {}
