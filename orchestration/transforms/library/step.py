"""What a pattern is given to build its query from."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlglot import exp

from orchestration.config.text_files import depends_on, read_text
from orchestration.config.yaml import Place
from orchestration.core.checks import Severity
from orchestration.core.masking import MASK
from orchestration.errors import WeirError, did_you_mean
from orchestration.sql import types
from orchestration.sql.native import NativeReader, stand_in
from orchestration.sql.trees import (
    SOURCE,
    Expr,
    Schema,
    column,
    constant,
    describe_values,
    find_name,
    repeated_keys,
    select,
    sql,
)
from orchestration.transforms.compiler.binder import unknown_column
from orchestration.transforms.compiler.chain import Chain, Rejection
from orchestration.transforms.compiler.parsing import parse_expression, parse_query
from orchestration.transforms.compiler.plan import (
    PREVIOUS,
    RUN_STARTED_AT,
    Appends,
    ByKey,
    PythonCall,
    run_value,
)
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.load import Transform


@dataclass
class Setting:
    """What holds for every step of one transform."""

    catalog: Catalog
    folder: Path
    """The spec's folder, which paths in it are relative to."""
    creates_table: bool = True
    new_rows_only: bool = False
    """The input is read by delta, so no row comes twice."""
    required: dict[str, str] = field(default_factory=dict)
    """The rule that refuses a NULL in each column, by the column's name in lower case."""
    stamps: dict[str, Expr] = field(default_factory=dict)
    """Columns that hold a run's id or time, and so are no part of a row's identity."""
    declared: Schema = field(default_factory=dict)
    """The model's fields."""
    reads_date: bool = False
    transform: Transform | None = None
    generated: list[str] = field(default_factory=list)
    """The columns that are added after the steps and rules, such as a surrogate key."""
    masked: set[str] = field(default_factory=set)
    """The masked fields, in lower case. No message may show their values."""
    history: Appends | ByKey | None = None
    """A history pattern sets it, to have only the rows that change written."""
    native: NativeReader | None = None


class Step:
    """One use of a pattern. In its query, `source` is the rows so far and each input or link has its name."""

    def __init__(self, chain: Chain, setting: Setting, place: Place) -> None:
        self.columns = chain.columns
        self.rejected = chain.rejected
        self.setting = setting
        self.place = place
        self.rejections: list[Rejection] = []
        self.guards: list[Expr] = []
        self.extra_tables: dict[str, str] = {}
        self.afterwards: Callable[[Step], exp.Query] | None = None
        """SQL on this step's output, in which `reject` works. It lets a Python pattern quarantine rows."""
        self._chain = chain
        self._binder = chain.graph.binder

    def error(self, cause: str, fix: str, near: str | None = None) -> WeirError:
        """An error at this step's line, or at the line in it that holds the text `near`."""
        return (self.place.near(near) if near else self.place).error(cause, fix)

    def columns_of(self, table: str) -> Schema:
        if table == SOURCE:
            return self.columns
        scope = self._chain.scope()
        if (name := find_name(table, scope)) is None:
            raise self.error(f"Unknown input or link '{table}'.", did_you_mean(table, scope), table)
        return self._chain.graph.columns(scope[name])

    def name(self, name: str, of: str = SOURCE) -> str:
        """A column's name as the table spells it. An unknown one is an error."""
        if (found := find_name(name, self.columns_of(of))) is None:
            raise unknown_column(name, self.columns_of(of), self.place, "" if of == SOURCE else f" in '{of}'")
        return found

    def names(self, names: Iterable[str], of: str = SOURCE) -> list[str]:
        return list(dict.fromkeys(self.name(name, of) for name in names))

    def column(self, name: str, of: str = SOURCE) -> Expr:
        return column(self.name(name, of))

    def type(self, name: str, of: str = SOURCE) -> str:
        return self.columns_of(of)[self.name(name, of)]

    def type_named(self, name: str) -> str:
        """DuckDB's spelling of a type that a user wrote."""
        return self._binder.type_named(name, self.place)

    def type_of(self, node: Expr) -> str:
        return self.columns_from(select({"value": node}))["value"]

    def columns_from(self, query: exp.Query) -> Schema:
        return self._chain.graph.bind(query, self._chain.scope() | self.extra_tables, self.place)

    def expression(self, text: str) -> Expr:
        """One SQL expression that a user wrote."""
        return parse_expression(text, self.place.near(text))

    def native_expression(self, **texts: str | None) -> Expr | None:
        """The expression that a user wrote for the engine that will run it, as in `spark=...`, if there is one."""
        native = self.setting.native
        if not native or not (text := texts.get(native.engine)):
            return None
        try:
            return stand_in(native.read(text, self.columns))
        except ValueError as error:
            fix = "Write one expression over the row's columns, by their bare names."
            raise self.error(f"`sql_{native.engine}` can't run: {error}.", fix, text) from None

    def condition(self, text: str) -> Expr:
        node = self.expression(text)
        if (type_ := self.type_of(node)) != "BOOLEAN":
            raise self.error(f"A condition is true or false, and this is {type_}.", "Add a comparison.", text)
        return node

    def query(self, text: str) -> exp.Query:
        """One SQL query that a user wrote."""
        return parse_query(text, self.place.near(text))

    def literal(self, value: object, like: str) -> Expr:
        """A value from the spec, to compare or mix with a column of the type `like`."""
        if value is None:
            return types.null(like)
        text = constant(str(value).lower() if isinstance(value, bool) else str(value))
        if like == types.TEXT:
            return text
        wanted = "DOUBLE" if types.is_numeric(like) else like
        if self._binder.is_null(converted := types.convert(text, types.TEXT, wanted)):
            raise self.error(f"'{value}' is not a value of the type {like}.", "Correct it.", str(value))
        if types.is_numeric(like):
            return constant(int(str(value)) if str(value).removeprefix("-").isdigit() else float(str(value)))
        plain = types.cast(text, like)
        same = not self._binder.failure(plain) and self._binder.is_null(
            sql("nullif($a, $b)", a=plain, b=converted)
        )
        return plain if same else converted

    def require_constant(self, constant: Expr, near: str, fix: str) -> None:
        """Try a constant now, so that a broken regular expression or path fails before any data is read."""
        if problem := self._binder.failure(constant):
            raise self.error(f"'{near}' is not valid: {problem}", fix, near)

    def converted(self, name: str, type_: str, *, rounding: bool = False) -> Expr:
        """A column as another type. A row whose value is not of that type is rejected."""
        name = self.name(name)
        return self.convert(column(name), self.columns[name], type_, name, rounding=rounding)

    def convert(self, node: Expr, source: str, target: str, field: str, *, rounding: bool = False) -> Expr:
        """As `converted`, for any expression. The rule is named `<field>_type`."""
        result = types.convert(node, source, target, rounding=rounding)
        if types.can_fail(source, target):
            raw = sql(
                "case when $new is null then $old end",
                new=result,
                old=types.convert(node, source, types.TEXT),
            )
            about = f"{field} is of the type {target}."
            self.rejections.append(Rejection(f"{field}_type", raw, about, field=field, harmless=True))
        return result

    def as_declared(self, name: str, node: Expr) -> Expr:
        """A value that weir writes into the column `name`, as the type that the model gives that column."""
        found = self.type_of(node)
        type_ = self.setting.declared.get(find_name(name, self.setting.declared) or "", "ANY")
        return types.convert(node, found, found if type_ == "ANY" else type_)

    def json(self, node: Expr, source: str, field: str) -> Expr:
        """A value as JSON. Text that is not JSON gives NULL, and warns under the rule `<field>_is_json`."""
        document = types.convert(node, source, "JSON")
        if source == types.TEXT:
            is_json = sql("$x is null or $json is not null", x=node, json=document)
            self.reject(f"{field}_is_json", is_json, f"{field} is valid JSON.", "warn")
        return document

    def hide(self, message: Expr) -> Expr:
        """An expression for a message, with `***` in place of each masked field."""

        def hidden(node: Expr) -> Expr:
            is_masked = isinstance(node, exp.Column) and node.name.lower() in self.setting.masked
            return constant(MASK) if is_masked else node

        return message.transform(hidden)

    def today(self) -> Expr:
        """The run's date, in UTC."""
        self.setting.reads_date = True
        return types.cast(run_value(RUN_STARTED_AT), "DATE")

    def with_columns(self, changes: dict[str, Expr], *, qualify: bool = False) -> exp.Select:
        """The rows so far, with these columns replaced in place or added. `qualify` it to join to it."""
        columns: dict[str, Expr] = {name: column(name, SOURCE if qualify else None) for name in self.columns}
        for name, node in changes.items():
            typed = types.null(types.TEXT) if isinstance(node, exp.Null) else node
            columns[find_name(name, columns) or name] = typed
        return select(columns)

    def reject(self, rule: str, unless: Expr, description: str, severity: Severity = "error") -> None:
        """Quarantine each row of `source` for which `unless` is not true. With `warn`, report and keep it."""
        self.rejections.append(
            Rejection(rule, sql("not coalesce($x, false)", x=unless), description, severity)
        )

    def reject_nulls(self, names: Sequence[str], rule: str) -> None:
        """Quarantine rows with a NULL in these columns. Where the spec has a rule for that, it is named."""
        covered = all(name.lower() in self.setting.required for name in names)
        for name in names:
            named = self.setting.required[name.lower()] if covered else rule
            blank = sql("$x is null", x=self.column(name))
            self.rejections.append(Rejection(named, blank, f"{name} is not NULL.", harmless=True))

    def guard(self, problems: exp.Query) -> None:
        """Stop the run if this query gives a row. Its one column, `message`, says what is wrong."""
        if self.setting.masked and isinstance(problems, exp.Select):
            problems = problems.select(*map(self.hide, problems.selects), append=False)
        verdict = sql("case when count(*) = 0 then true else error(min(message)) end")
        self.guards.append(sql("$ok = true", ok=select({"ok": verdict}, problems).subquery()))

    def guard_unique(
        self, rows: exp.Query, keys: Sequence[str], what: str, fix: str, *, nulls_count: bool = False
    ) -> None:
        """Stop the run, naming the key, if two of `rows` have the same one."""
        message = sql("$start || $key || $end", start=f"{what} ", key=describe_values(keys), end=f". {fix}")
        self.guard(repeated_keys(select({"message": message}, rows), keys, nulls_count=nulls_count))

    def previous(self, columns: Schema) -> str:
        """For a history pattern: the name of a table with the target as it was. At first it is empty."""
        self.extra_tables[PREVIOUS] = self._chain.graph.give(PREVIOUS, columns)
        return PREVIOUS

    def reuse(self, id_: str, /, **params: Any) -> Any:
        """What another pattern builds here from these parameters."""
        other = self.setting.catalog.get(id_, place=self.place)
        promised = self.setting.history
        body = other.build(self, validate(other.params, params, self.place))
        self.setting.history = promised  # The other's promise need not hold for what is made of its query.
        return body

    def file(self, file: str | Path) -> Path:
        """A file that the spec names. The transform is hydrated again whenever it changes."""
        path = (self.setting.folder / file).resolve()
        depends_on(path)
        if not path.is_file():
            raise self.error(f"There is no file {file}.", "Give a path relative to the spec.", str(file))
        return path

    def python(
        self,
        file: str | Path,
        columns: Schema,
        params: dict[str, Any],
        *,
        inputs: Iterable[str] = (SOURCE,),
        function: str = "run",
        timeout_seconds: float | None = None,
    ) -> PythonCall:
        """For a Python pattern: `function` in `file` reads these tables and writes one with `columns`."""
        path = self.file(file)
        steps = {alias: alias for alias in inputs if self.columns_of(alias)}
        source = read_text(path, str(file))
        version = hashlib.sha256(source.encode()).hexdigest()[:16]
        return PythonCall("", str(path), function, version, params, steps, columns, timeout_seconds, source)
