"""The shadow project: links to the user's dbt project, plus weir's macros and hydrated transforms.

dbt runs there, so that a project needs nothing copied into it and gets nothing written into it.
"""

import os
import re
import shutil
from pathlib import Path
from typing import Any

import yaml

from orchestration.config.yaml import read_dbt_yaml
from orchestration.core.bundled import bundled
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.storage import write_atomically
from orchestration.project.profile import DbtTarget, render

_PATH_DEFAULTS = {
    "model-paths": "models",
    "seed-paths": "seeds",
    "test-paths": "tests",
    "analysis-paths": "analyses",
    "macro-paths": "macros",
    "snapshot-paths": "snapshots",
    "function-paths": "functions",
    "docs-paths": None,
}
_ADDED_MACROS = "weir_macros"
ROOT_FILES = ("packages.yml", "dependencies.yml", "package-lock.yml", "selectors.yml", ".dbtignore")
_DEFINED = re.compile(r"\{%-?\s*(?:test\s+(\w+)|(?:macro\s+(?:test_)?|materialization\s+)(\w+))")
_GENERIC_TEST = re.compile(r"\{%-?\s*test\s+(\w+)\s*\(\s*model\b(.*?)%\}", re.DOTALL)
_ARGUMENT = re.compile(r",\s*([a-z_]\w*)(?=\s*[=,)])")


class Shadow:
    def __init__(self, workspace: WorkspaceFolder, variables: dict[str, Any], transforms_folder: str) -> None:
        self._workspace = workspace
        self._variables = variables
        self.folder = workspace.cache_dir / "dbt"
        self.config = read_dbt_yaml(workspace.project_dir / "dbt_project.yml", workspace)
        self.packages_dir = self._resolve(self.config.get("packages-install-path") or "dbt_packages")
        self._links: dict[str, Path] = {}
        self._paths = {key: self._link_paths(key) for key in _PATH_DEFAULTS}
        transforms = workspace.state_dir / transforms_folder
        for key, kind in (("model-paths", "models"), ("macro-paths", "macros"), ("test-paths", "tests")):
            self._links[f"weir_transform_{kind}"] = transforms / kind
            self._paths[key].append(f"weir_transform_{kind}")

    @property
    def watched(self) -> list[Path]:
        """The files and folders that the project is read from, packages apart."""
        files = [self._workspace.project_dir / name for name in ("dbt_project.yml", *ROOT_FILES)]
        return [*files, *self._links.values()]

    def folders(self, key: str) -> list[Path]:
        """The user's folders for a key such as `model-paths`."""
        return list(map(self._resolve, self.config.get(key) or filter(None, [_PATH_DEFAULTS[key]])))

    @property
    def target_dir(self) -> Path:
        """Where plain dbt writes its output."""
        return self._resolve(self.config.get("target-path") or "target")

    def original(self, path: str) -> str:
        """Translate a path in the shadow project to the one that the user knows."""
        for name, target in self._links.items():
            if path == name or path.startswith(name + "/"):
                return self._workspace.shown(target / path[len(name) :].lstrip("/"))
        return path

    def as_written(self, path: str) -> str:
        """Translate a path in the shadow project to one that starts at the user's project."""
        if self.is_added(path):
            return path.replace(_ADDED_MACROS, "macros/weir", 1)
        for name, target in self._links.items():
            if path.startswith(name + "/"):
                return os.path.relpath(target / path[len(name) + 1 :], self._workspace.project_dir)
        return path

    def is_added(self, path: str) -> bool:
        """Whether a path in the shadow project is of a macro that weir brings."""
        return path.startswith(_ADDED_MACROS + "/")

    def write(self, target: DbtTarget) -> None:
        links = {name: self._workspace.as_dbt_reads(folder) for name, folder in self._links.items()}
        links |= {name: self._workspace.project_dir / name for name in ROOT_FILES}
        _make_links(self.folder, self._asset_links() | links | {"dbt_packages": self.packages_dir})
        _make_links(self.folder / _ADDED_MACROS, self._weir_macros())
        config = self.config | {key: paths for key, paths in self._paths.items() if paths}
        config["macro-paths"] = [*config["macro-paths"], _ADDED_MACROS]
        config |= {"profile": target.profile_name, "packages-install-path": "dbt_packages"}
        for key in ("target-path", "log-path"):
            config.pop(key, None)
        write_atomically(self.folder / "dbt_project.yml", yaml.safe_dump(config, sort_keys=False))

    def generic_tests(self) -> dict[str, list[str]]:
        """List the project's generic tests and weir's, with the names of their arguments."""
        texts = [*map(_text, self._weir_macros().values()), *self._macro_texts()]
        found = (test for text in texts for test in _GENERIC_TEST.findall(text))
        return {name: _ARGUMENT.findall(arguments) for name, arguments in found}

    def _resolve(self, path: str) -> Path:
        rendered = render(path, self._variables, "dbt_project.yml")
        return Path(os.path.normpath(self._workspace.project_dir / rendered))

    def _link_paths(self, key: str) -> list[str]:
        names = []
        for path in self.folders(key):
            # A folder keeps its name where it can, so that `path:` selectors and dbt's messages hold.
            relative = os.path.relpath(path, self._workspace.project_dir)
            name = relative if relative[0] != "." else f"outside_{len(self._links)}"
            if not any(name.startswith(linked + "/") for linked in self._links):
                self._links = {k: v for k, v in self._links.items() if not k.startswith(name + "/")}
                self._links[name] = path
            names.append(name)
        return names

    def _asset_links(self) -> dict[str, Path]:
        """Return the folders that `docs generate` copies, less those that are in a linked folder or hold one."""
        folders = map(self._resolve, self.config.get("asset-paths") or [])
        named = {os.path.relpath(folder, self._workspace.project_dir): folder for folder in folders}
        others = [Path(name) for name in (*self._links, "dbt_packages")]
        return {
            name: folder
            for name, folder in named.items()
            if name[0] != "."
            and not any(other.is_relative_to(name) or Path(name).is_relative_to(other) for other in others)
            and not any(Path(other) in Path(name).parents for other in named)
        }

    def _macro_texts(self) -> list[str]:
        folders = [self.folder / name for name in self._paths["macro-paths"]]
        folders += [self.folder / name / "generic" for name in self._paths["test-paths"]]
        return [_text(path) for folder in folders for path in folder.rglob("*.sql")]

    def _weir_macros(self) -> dict[str, Path]:
        """Return weir's macro files, except those whose names the project has taken."""
        taken = {test or macro for text in self._macro_texts() for test, macro in _DEFINED.findall(text)}
        shipped = [bundled("dbt_project") / "macros" / "weir", Path(__file__).parent / "macros"]
        return {
            path.name: path for folder in shipped for path in folder.glob("*.sql") if path.stem not in taken
        }


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _make_links(folder: Path, links: dict[str, Path]) -> None:
    """Leave in `folder` exactly these links, less any whose target is missing. Links that are right stay."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {name: target for name, target in links.items() if target.exists()}
    for entry in folder.iterdir():
        if entry.is_symlink() and entry.name not in wanted:
            entry.unlink()
    for name, target in wanted.items():
        link = folder / name
        if link.is_symlink() and link.readlink() == target:
            continue
        if link.is_dir() and not link.is_symlink():
            # A copy of the workspace that followed links left a real folder here.
            shutil.rmtree(link)
        link.unlink(missing_ok=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
