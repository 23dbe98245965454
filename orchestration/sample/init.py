"""Makes a new sample workspace."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestration.core.bundled import bundled
from orchestration.core.results import Result
from orchestration.errors import WeirError
from orchestration.sample.meters import FileFormat, write_meters
from orchestration.sample.payments import write_payments

_MADE = ("dbt_project", "landing", "workspace.yaml", "dbt_project.yml")


@dataclass
class SampleWorkspace(Result):
    """A new sample workspace."""

    workspace: str
    """Its folder, as an absolute path."""
    subscribers: int
    correction: bool


def init_workspace(
    folder: Path,
    subscribers: int = 200,
    *,
    correction: bool = True,
    file_format: FileFormat = "csv",
    progress: Callable[[str], None] = lambda _: None,
) -> SampleWorkspace:
    if folder.is_file() or any((folder / name).exists() for name in _MADE):
        problem = "is a file" if folder.is_file() else "already holds a project or landing files"
        raise WeirError(
            f"This {problem}, and nothing is overwritten.", place=folder, fix="Name a new folder."
        )
    # weir's own macros are left out: every workspace gets them from the installed version.
    left_out = shutil.ignore_patterns(
        "weir", "target", "logs", "dbt_packages", ".*", "*.duckdb", "__pycache__"
    )
    shutil.copytree(
        bundled("dbt_project"), folder / "dbt_project", ignore=left_out, copy_function=shutil.copyfile
    )
    for name in ("workspace.yaml", "dagster.yaml"):
        if not (folder / name).exists():
            shutil.copyfile(bundled(name), folder / name)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(
            "/.weir/\n/warehouse*.duckdb\n/report.html\n/.tmp_dagster_home*/\n"
        )
    write_meters(
        folder / "landing", subscribers, correction=correction, file_format=file_format, progress=progress
    )
    write_payments(folder / "landing")
    return SampleWorkspace(str(folder.resolve()), subscribers, correction)
