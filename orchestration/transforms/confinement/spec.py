"""Finds each place where a spec names a file, a URL, Python or a template, or holds SQL."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchestration.config.text_files import before_reading
from orchestration.config.yaml import Place
from orchestration.core.bundled import bundled
from orchestration.errors import WeirError
from orchestration.sql.trees import SOURCE, Expr
from orchestration.transforms.acceptance import GENERATED
from orchestration.transforms.compiler.materialization import history_step
from orchestration.transforms.compiler.parsing import parse_expression, parse_query
from orchestration.transforms.confinement.allowed import Allowed, NotAllowed
from orchestration.transforms.confinement.paths import refuse_url, require_inside, require_named_inside
from orchestration.transforms.confinement.queries import QueryGuard
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.definition import Pattern
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.load import Transform, Use, from_document
from orchestration.transforms.spec.model import Spec

SQL_PARAMETERS = {
    "derive": ("sql", "sql_duckdb"),
    "filter": ("sql",),
    "group_by": ("aggregations", "having"),
    "h3_aggregate": ("aggregations",),
    "rollup": ("aggregations", "key_expr"),
    "sql": ("query",),
    "window": ("columns",),
}
FILE_PARAMETERS = {"python": ("path", "files"), "external_logic": ("path",), "fx_rate_ingest": ("path",)}
"""What the library's patterns take as SQL, and as files. A test compares both with the patterns."""
_RUN_A_SCRIPT = ("python", "external_logic")
_JINJA = re.compile(r"\{[{%#]")


def require_confined(data: Any, place: Place, path: Path, catalog: Catalog, allowed: Allowed) -> Transform:
    """Read a parsed spec as `from_document` does, or raise `NotAllowed` at the first place that reaches too far.

    `path` is where the spec is, or will be. No file is opened before it has been checked.
    """
    if allowed.root:
        require_inside(path, allowed.root, place)
    if isinstance(data, dict) and data:
        refuse_jinja(data | {GENERATED: None}, place)  # Its prompt never reaches dbt.
        if file := validate(Spec, data, place).model.json_schema:
            require_named_inside(file, path.parent, allowed.root, place / "model" / "json_schema")
    with before_reading(lambda file: require_inside(file, allowed.root, place / "model" / "json_schema")):
        transform = from_document(data, place, path, catalog)
    for index, link in enumerate(transform.spec.links):
        if link.path and not link.path.startswith("table:"):
            require_named_inside(link.path, path.parent, allowed.root, place / "links" / index / "path")
    uses = [use for use in (*transform.steps, history_step(transform)) if use]
    for use in uses:
        _check_step(use, path.parent, allowed)
    tables = [SOURCE, transform.name, *transform.reads, *filter(None, [transform.spec.dataset])]
    with closing(QueryGuard(tables)) as guard:
        for text, at in _sql(transform, uses):
            guard.check(_parsed(text, at), at)
        for text, at in _unknown_parameters(uses):
            try:
                tree = _parsed(text, at)
            except WeirError:
                continue  # If the pattern takes it for SQL, compiling refuses it in the same way.
            guard.check(tree, at)
    return transform


def is_in_library(pattern: Pattern) -> bool:
    return pattern.file.is_relative_to(bundled("patterns").resolve())


def refuse_jinja(part: Any, place: Place) -> None:
    """weir escapes what it gives to dbt, so Jinja would be text. It is refused so that nothing rests on that."""
    if isinstance(part, str) and (found := _JINJA.search(part)):
        raise NotAllowed(
            f"This spec may not hold Jinja, and this has `{found[0]}`.",
            place=place,
            fix="Name a table under `inputs`, and write a value as it is.",
        )
    items = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
    for key, item in items:
        refuse_jinja(key, place / key)
        refuse_jinja(item, place / key)


def _check_step(use: Use, folder: Path, allowed: Allowed) -> None:
    pattern = use.pattern
    if not (is_in_library(pattern) or allowed.own_patterns):
        raise NotAllowed(
            f"This spec may use only weir's patterns, and `{pattern.id}` is the workspace's own.",
            place=use.place,
            fix="Use a `sql` step.",
        )
    enough = ("files",) if pattern.id in _RUN_A_SCRIPT else ("library", "files")
    if pattern.runtime == "python" and allowed.python not in enough:
        raise NotAllowed(
            f"This spec may not use `{pattern.id}`, which runs Python.", place=use.place, fix="Use SQL."
        )
    if getattr(use.params, "url", None):
        raise NotAllowed("This spec may not read a URL.", place=use.place / "url", fix="Remove `url`.")
    for text, at in _parameters(use, FILE_PARAMETERS):
        require_named_inside(text, folder, allowed.root, at)
    for text, at in _unknown_parameters([use]):
        refuse_url(text, at)
        if _is_file(folder / text):
            require_inside(folder / text, allowed.root, at)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


def _sql(transform: Transform, uses: list[Use]) -> Iterator[tuple[str, Place]]:
    spec, place = transform.spec, transform.place
    for use in uses:
        yield from _parameters(use, SQL_PARAMETERS)
    for name, mapping in spec.mappings.items():
        yield from _texts(mapping.source, place / "mappings" / name)
    for index, link in enumerate(spec.links):
        yield from _texts(link.filter, place / "links" / index / "filter")
    for key in ("row_rules", "dataset_rules"):
        for index, rule in enumerate(getattr(spec.quality, key)):
            yield from _texts(rule.sql, place / "quality" / key / index / "sql")
    for item in transform.fields:
        for index, rule in enumerate(item.field.rules):
            yield from _texts(rule.sql, item.place / "rules" / index / "sql")


def _parameters(use: Use, names: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, Place]]:
    for name in names.get(use.pattern.id, ()) if is_in_library(use.pattern) else ():
        yield from _texts(getattr(use.params, name), use.place / name)


def _unknown_parameters(uses: list[Use]) -> Iterator[tuple[str, Place]]:
    """Give each text that is passed to a pattern of the workspace."""
    for use in uses:
        if not is_in_library(use.pattern):
            yield from _texts(use.params, use.place)


def _texts(part: Any, place: Place) -> Iterator[tuple[str, Place]]:
    if isinstance(part, str):
        yield part, place
    elif isinstance(part, BaseModel | dict | list):
        for key, item in enumerate(part) if isinstance(part, list) else dict(part).items():
            yield from _texts(item, place / key)


def _parsed(text: str, place: Place) -> Expr:
    """Parse SQL that may be a query or an expression. The error is that of the one which it looks like."""
    is_query = re.match(r"(?i)[(\s]*(select|with|from|pivot|unpivot|values)\b", text)
    first, second = (parse_query, parse_expression) if is_query else (parse_expression, parse_query)
    try:
        return first(text, place)
    except WeirError as error:
        try:
            return second(text, place)
        except WeirError:
            raise error from None
