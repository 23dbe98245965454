"""Finding patterns: each is a folder `patterns/<family>/<id>/`, in weir or in a workspace."""

import sys
import types
from functools import cache
from pathlib import Path

from orchestration.config.text_files import depends_on
from orchestration.core.bundled import bundled
from orchestration.core.storage import digest
from orchestration.errors import WeirError, did_you_mean
from orchestration.transforms.library.definition import Pattern


class Catalog:
    """A pattern's file is imported when first used. A workspace's pattern hides weir's of the same id."""

    def __init__(self, workspace_root: Path | None = None) -> None:
        roots = [*([workspace_root / "patterns"] if workspace_root else []), bundled("patterns")]
        self._files: dict[str, list[Path]] = {}
        for root in dict.fromkeys(root.resolve() for root in roots):
            for file in sorted(root.glob("*/*/pattern.py")):
                found = self._files.setdefault(file.parent.name, [])
                if found and found[-1].is_relative_to(root):
                    raise WeirError(
                        f"Two patterns have the id '{file.parent.name}'. The other is {found[-1].parent}.",
                        place=file.parent,
                        fix="Rename one of the folders.",
                    )
                found.append(file)

    @property
    def ids(self) -> list[str]:
        return sorted(self._files)

    def all(self) -> list[Pattern]:
        return sorted(map(self.get, self._files), key=lambda found: (found.family, found.id))

    def get(self, id_: str, version: int | None = None, place: object = None) -> Pattern:
        if id_ not in self._files:
            raise WeirError(f"Unknown pattern '{id_}'.", place=place, fix=did_you_mean(id_, self._files))
        versions = []
        for file in self._files[id_]:
            depends_on(file)
            found = _load(file, file.read_bytes())
            if version in (None, found.version):
                return found
            versions.append(str(found.version))
        raise WeirError(
            f"The spec pins '{id_}' to version {version}, and the library has {' and '.join(versions)}.",
            place=place,
            fix=f"Read `weir patterns {id_}`, then change or remove `version`.",
        )


@cache
def _load(file: Path, source: bytes) -> Pattern:
    module = types.ModuleType(f"weir_pattern_{file.parent.name}_{digest(file, source)}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, file, "exec"), module.__dict__)
    except Exception as error:
        raise broken_pattern(file, error) from error
    defined = [value for value in vars(module).values() if isinstance(value, Pattern)]
    if len(defined) != 1:
        raise WeirError(
            f"A pattern.py defines one pattern, and this defines {len(defined)}.",
            place=file,
            fix="Decorate one function with `@pattern(...)`.",
        )
    return defined[0]


def broken_pattern(file: Path, error: Exception) -> WeirError:
    from traceback import extract_tb

    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(file)]
    line = lines[-1] if lines else getattr(error, "lineno", 1)
    return WeirError(
        f"The pattern '{file.parent.name}' failed: {type(error).__name__}: {error}",
        place=f"{file}:{line}",
        fix="Correct the pattern's code.",
    )
