"""The earlier run with which dbt's `state:` and `result:` selectors compare, when the user names none."""

import contextlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.core.file_hashes import stamp
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.storage import digest
from orchestration.errors import UsageError, WeirError
from orchestration.project import dbt_environment
from orchestration.project.written_manifest import for_the_shadow

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt

_METHOD = re.compile(r"""(?<![\w./-])(?:state|result)["']?:|method["']?:\s*["']?(?:state|result)\b""")


@dataclass(frozen=True)
class ComparedState:
    manifest: Path | None = None
    run_results: Path | None = None
    missing: str = "Nothing is published yet"
    """Why there is no manifest, if there is none."""

    @property
    def version(self) -> str:
        return digest([[path, stamp(path)] for path in (self.manifest, self.run_results) if path])

    @contextlib.contextmanager
    def given_to(self, dbt: "Dbt") -> Iterator[None]:
        """Have dbt compare with it, as if `DBT_STATE` named it."""
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            if self.manifest:
                Path(folder, self.manifest.name).write_text(json.dumps(for_the_shadow(self._read(), dbt)))
            if self.run_results:
                shutil.copy(self.run_results, folder)
            with dbt_environment.overridden(STATE=folder):
                yield

    def explain(self, failure: object) -> None:
        """Raise if dbt has failed for want of what it was to compare with."""
        if "no comparison" in str(failure).lower():
            raise UsageError(
                f"{self.missing}, so `state:` and `result:` have nothing to compare with.",
                place="--select",
                fix="Run `weir run` once with no such selector, or name another run's artifacts in DBT_STATE.",
            ) from None

    def _read(self) -> dict:
        assert self.manifest is not None
        try:
            return dict(json.loads(self.manifest.read_bytes()))
        except ValueError as error:
            raise WeirError(
                f"The published generation's manifest is damaged: {error}.",
                place=self.manifest,
                fix="`weir run --full` writes it again.",
            ) from None


def is_named() -> bool:
    """Whether the environment names the state."""
    return bool(dbt_environment.value("STATE") or dbt_environment.value("ARTIFACT_STATE_PATH"))


def may_compare(workspace: WorkspaceFolder, arguments: Iterable[str]) -> bool:
    """Whether dbt's selection flags use `state:` or `result:`, themselves or through selectors.yml."""
    texts, path = list(arguments), workspace.project_dir / "selectors.yml"
    is_spelt_out = any(text.startswith(("--select=", "-s")) or text == "--select" for text in texts)
    if not is_spelt_out and path.is_file():
        texts.append(path.read_text(encoding="utf-8", errors="replace"))
    return any(map(_METHOD.search, texts))
