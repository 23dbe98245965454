"""Writes the reference in docs/python-api.md from the API's signatures and docstrings.

Run `python scripts/python_api.py`. The part of the page above the marker is written by hand, and is kept.
"""

import ast
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "python-api.md"
MARKER = "<!-- scripts/python_api.py writes the rest of this page. -->\n"

CLASSES = {
    "workspace:Workspace": "workspace",
    "runs.transforms.commands:Transforms": "workspace.transforms",
    "runs.library:Library": "library",
}
"""Each class of the API, and what an example would call an instance."""
FOR_HOSTS = {
    "session",
    "hosted_run",
    "hosted_check",
    "hosted_drill",
    "hosted_publish",
    "starting",
    "request",
    "current",
}
"""The methods that only weir's Dagster code and its server call."""
RESULTS = {
    "runs.result": "RunResult CheckRun Rollback",
    "core.checks": "CheckResult Failure",
    "runs.status": "Status BuildOrder",
    "runs.state": "TableState",
    "runs.unresolved": "RunFailure",
    "core.ledger": "Waiver Publication",
    "runs.previews.results": "Preview",
    "runs.previews.stored": "KeptPreview DroppedPreview",
    "runs.alerts.command": "AlertSetup AlertDestination",
    "runs.doctor": "Diagnosis",
    "core.problems": "Problem",
    "runs.query": "QueryRows",
    "runs.history": "HistoryEntry",
    "runs.diff": "Diff",
    "runs.change_review.results": "TableDiff RowChanges ColumnDiff Origin Effect Edit CheckChange ReachedExposure",
    "drills.mutate.results": "MutationRun MutantResult Move ColumnMove LeftOut",
    "drills.results": "DrillRun DrilledSource Drill Smallest",
    "drills.suggest.results": "Suggestions Suggestion Gap",
    "runs.lineage_commands": "Impact AuditTrail Reviews ReviewFile ExportManifest",
    "runs.transforms.suggest.results": "SuggestedDraft MappedDraft TargetField Trial TrialError InputFields InputField",
    "transforms.suggest.mappings": "FieldMapping Join",
    "transforms.suggest.propose": "Alternative",
    "runs.transforms.generate": "GeneratedDraft",
    "transforms.generation.trial": "DraftTrial",
    "runs.transforms.results": "TransformInfo TransformRun TransformLog LogLine DeletedTransform",
    "runs.transforms.editing": "SpecFile",
    "runs.serving": "Server",
    "runs.transforms.suggest.choices": "Choices TableChoice FileChoice",
    "runs.transforms.suggest.new_files": "UploadedFile LandedFile",
    "runs.applying.result": "Applied Verdict",
    "runs.frames.result": "AppliedFrames",
    "runs.library": "PatternInfo PatternTest",
    "runs.dbt_command": "DbtRun",
    "runs.artifacts": "Artifacts",
    "runs.backup": "Backup BackedUpTarget",
    "runs.restore": "Restore RestoredTarget",
    "report.page": "ReportFile",
    "sample.init": "SampleWorkspace",
}
_WIDTH = 100


def page() -> str:
    parts = [PAGE.read_text().partition(MARKER)[0] + MARKER.strip()]
    for name, instance in CLASSES.items():
        parts += _methods(pkgutil.resolve_name(f"orchestration.{name}"), instance)
    parts.append("## Result types")
    for module, names in RESULTS.items():
        for name in names.split():
            parts += _result(pkgutil.resolve_name(f"orchestration.{module}:{name}"))
    return "\n\n".join(filter(None, parts)) + "\n"


def _tree(cls: type) -> ast.ClassDef:
    [tree] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    assert isinstance(tree, ast.ClassDef)
    return tree


def _public_methods(cls: type) -> Iterator[tuple[ast.FunctionDef, set[str]]]:
    """Yield each with the names of its decorators."""
    for node in _tree(cls).body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and node.name not in FOR_HOSTS:
            yield node, set(map(ast.unparse, node.decorator_list))


def _type(annotation: ast.expr | None) -> str:
    return ast.unparse(annotation).strip("'") if annotation else "Any"


def _methods(cls: type, instance: str) -> Iterator[str]:
    yield f"## {cls.__name__}"
    yield ast.get_docstring(_tree(cls)) or ""
    for method, decorators in _public_methods(cls):
        owner = cls.__name__ if decorators & {"classmethod", "staticmethod"} else instance
        yield f"### `{owner}.{method.name}`"
        if "property" not in decorators:
            yield f"```python\n{_signature(method)}\n```"
        yield ast.get_docstring(method) or ""


def _signature(method: ast.FunctionDef) -> str:
    def shown(argument: ast.arg, default: ast.expr | None = None) -> str:
        value = default and ("..." if argument.arg == "progress" else ast.unparse(default))
        return f"{argument.arg}: {_type(argument.annotation)}" + (f" = {value}" if value else "")

    given = method.args
    positional = [argument for argument in given.args if argument.arg not in ("self", "cls")]
    defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults]
    words = [*map(shown, positional, defaults), *["*"] * bool(given.kwonlyargs)]
    words += map(shown, given.kwonlyargs, given.kw_defaults)
    words += [f"**{shown(given.kwarg)}"] if given.kwarg else []
    line = f"{method.name}({', '.join(words)}) -> {_type(method.returns)}"
    tall = f"{method.name}(\n" + "".join(f"    {word},\n" for word in words) + f") -> {_type(method.returns)}"
    return (line if len(line) <= _WIDTH else tall).replace("'", '"')


def _attributes(cls: type) -> Iterator[tuple[str, str, str]]:
    """Yield the name, type and docstring of each field that is not internal, and of a check's properties."""
    for base in (base for base in reversed(cls.__mro__) if "__dataclass_fields__" in vars(base)):
        for node, after in pairwise([*_tree(base).body, None]):
            if isinstance(node, ast.AnnAssign) and "repr=False" not in ast.unparse(node):
                text = ast.literal_eval(after.value) if isinstance(after, ast.Expr) else ""
                yield ast.unparse(node.target), _type(node.annotation), text
    for method, decorators in _public_methods(cls) if cls.__name__ == "CheckResult" else ():
        if "property" in decorators:
            yield method.name, _type(method.returns), ast.get_docstring(method) or ""


def _result(cls: type) -> Iterator[str]:
    yield f"### {cls.__name__}"
    yield ast.get_docstring(_tree(cls)) or ""
    rows = [(f"`{name}`", f"`{type_}`", " ".join(text.split())) for name, type_, text in _attributes(cls)]
    lines = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows)
    yield "\n".join(["| Attribute | Type | Notes |", "|---|---|---|", *lines])


if __name__ == "__main__":
    PAGE.write_text(page())
