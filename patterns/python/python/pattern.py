import ast
import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from orchestration.errors import WeirError, did_you_mean
from orchestration.storage import digest
from orchestration.transforms.authoring import (
    SOURCE,
    Field,
    Name,
    Names,
    Output,
    Parameters,
    PythonCall,
    Schema,
    Step,
    find_name,
    pattern,
)
from orchestration.transforms.compiler.conforming import ANY

_OF_A_CONTAINER = ("network", "memory_mb", "env", "python")


class Params(Parameters):
    path: Name = Field(description="The Python file, relative to the spec.")
    function: Name = Field("run", description="The function in it, which is given a `Runner`.")
    params: dict[str, Any] = Field(default_factory=dict, description="Becomes `runner.params`.")
    columns: dict[str, Name] | None = Field(
        None,
        description="The type of each column that it writes. Default: those it reads, or else the model's.",
    )
    adds: dict[str, Name] = Field(
        default_factory=dict, description="Or only the columns that it adds or retypes."
    )
    inputs: Names = Field(
        default_factory=list, description="The inputs and links that it reads besides `source`."
    )
    files: Names = Field(
        default_factory=list, description="Files that it reads. A change in one runs it again."
    )
    timeout_seconds: float = Field(600, gt=0, le=604_800, description="Its time limit.")
    image: Name | None = Field(
        None, description="Run it in a container of this image, under Podman or Docker."
    )
    network: bool | Literal["host"] = Field(
        False,
        description="Give the container the engine's default network, or with `host` the machine's own.",
    )
    memory_mb: int = Field(2048, ge=32, le=2**24, description="The container's memory limit.")
    env: Names = Field(
        default_factory=list, description="The names of the environment variables that the container gets."
    )
    python: Name = Field("python3", description="The image's interpreter.")


@pattern(
    version=1,
    output=Output("`columns`, or the same columns and `adds`.", rows="any", keeps_columns=False),
    runtime="python",
    reads_source=False,
    shorthand="path",
)
def build(step: Step, params: Params) -> PythonCall:
    """Run your own Python function, in a process or a container of its own.

    As a spec's first step it has a `source` only if the spec lists `inputs`. See [Python runners](runners.md).
    """
    call = step.python(
        params.path,
        _columns(step, params),
        to_jsonable_python(params.params),
        inputs=[SOURCE, *params.inputs],
        function=params.function,
        timeout_seconds=params.timeout_seconds,
    )
    tree = _parse(call.source, Path(call.file))
    _require_function(step, tree, params)
    named = [step.file(name) for name in params.files]
    files = [*named, *_helpers(tree, Path(call.file).parent, {Path(call.file)})]
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    version, container = digest(call.version, hashes), _container(step, params)
    return replace(call, files=list(map(str, files)), version=version, container=container)


def _container(step: Step, params: Params) -> dict[str, Any] | None:
    if params.image is None:
        for key in params.model_fields_set.intersection(_OF_A_CONTAINER):
            raise step.error(
                f"`{key}` applies only to a container.", "Give the step an `image`, or remove it.", key
            )
        return None
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]*", params.image, re.ASCII):
        fix = "Write it as `name`, `registry/name:tag` or `name@sha256:digest`."
        raise step.error(f"'{params.image}' is not the name of an image.", fix, params.image)
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in params.env):
        raise step.error("`env` takes only the names of variables.", "Put values in `params`.", "env")
    return params.model_dump(include={"image", *_OF_A_CONTAINER})


def _columns(step: Step, params: Params) -> Schema:
    if not step.setting.creates_table:
        if params.columns or params.adds:
            raise step.error("A log-only run writes no columns.", "Remove them, or `creates_table: false`.")
        return {}
    if params.columns is not None and params.adds:
        raise step.error("This has both `columns` and `adds`.", "Give one of them.")
    if params.adds and not step.columns:
        raise step.error("`adds` has no input to add to.", "Give the spec `inputs`, or use `columns`.")
    columns = {} if params.columns is not None else dict(step.columns or step.setting.declared)
    for name, type_ in (params.columns or params.adds).items():
        columns[find_name(name, columns) or name] = step.type_named(type_)
    if not columns or ANY in columns.values():
        raise step.error("This does not say which columns it writes.", "Give `columns: {name: type}`.")
    return columns


def _parse(source: str | bytes, file: Path) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        place = f"{file}:{getattr(error, 'lineno', None) or 1}"
        cause = f"This is not valid Python: {getattr(error, 'msg', error)}."
        raise WeirError(cause, place=place, fix="Correct it.") from None


def _require_function(step: Step, tree: ast.Module, params: Params) -> None:
    nodes = list(ast.walk(tree))
    functions = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    others = [node.asname or node.name for node in nodes if isinstance(node, ast.alias)]
    others += [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    if not {params.function, "*"} & {*functions, *others}:
        fix = (
            did_you_mean(params.function, functions)
            if functions
            else f"Add `def {params.function}(runner):`."
        )
        raise step.error(f"{params.path} has no function '{params.function}'.", fix, params.path)


def _helpers(tree: ast.Module, folder: Path, seen: set[Path]) -> list[Path]:
    """The modules and packages in the runner's folder that it imports, and those that they do."""
    names = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    names += [
        node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level
    ]
    found = []
    for top in sorted({name.partition(".")[0] for name in names}):
        for file in [*folder.glob(f"{top}.py"), *sorted((folder / top).rglob("*.py"))]:
            if file not in seen:
                seen.add(file)
                found += [file, *_helpers(_parse(file.read_bytes(), file), folder, seen)]
    return found
