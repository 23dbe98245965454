"""A model that is made ready for trials on given rows: its inputs, its bench, and the rows to try."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlglot.tokens import TokenType

from orchestration.drills.suggest import circumstances
from orchestration.drills.suggest.bench import Bench
from orchestration.drills.suggest.comparisons import Cell, find_comparisons
from orchestration.drills.suggest.inputs import Fixture, find_inputs, on_rows, reading_given
from orchestration.drills.suggest.overrides import macro_overrides
from orchestration.drills.suggest.sampling import SCALARS, Sampler, witness
from orchestration.drills.suggest.tables import Tables
from orchestration.drills.suggest.variations import Variations
from orchestration.engines.database import DatabaseError, TooCostlyError
from orchestration.sql import ident, literal
from orchestration.sql.statements import tokenize
from orchestration.sql.type_names import family

_WITNESS_SECONDS = 60


class Subject:
    """Making one raises `DatabaseError` if the model's inputs cannot be read."""

    def __init__(
        self, tables: Tables, unique_id: str, sql: str, mutants: list[str], *, is_incremental: bool
    ) -> None:
        self.tables, self.unique_id, self.sql, self.is_incremental = tables, unique_id, sql, is_incremental
        self.database, properties = tables.baseline.database, tables.properties
        dialect, own = self.database.dialect.name, properties.reference(unique_id)
        self.node = None if own.is_ephemeral else tables.node_at(own.table_key)
        self.name = self.node.name if self.node else unique_id.split(".")[2]
        references = properties.inputs(unique_id) + [replace(own, call="this")] * is_incremental
        self.inputs = find_inputs(tables, references, [sql, *mutants])
        self.types = {
            name: kind
            for name, kind in self.database.columns(f"({on_rows(sql, self.inputs, {}, self.database)})")
            if family(kind) in SCALARS and tables.can_name(self.name, name)
        }
        self.texts = {t.text for t in tokenize(sql, dialect) or [] if t.token_type == TokenType.STRING}

        variables = properties.variables(unique_id)
        self.variables = {name: value for name, value in variables.items() if value is not None}
        code = f"{properties.code(unique_id)} {list(self.variables.values())}"
        outside = circumstances.outside_values(sql, code, len(variables) > len(self.variables), dialect)
        self.outside = {token.text for token in outside}
        """Constants that may be secrets, and are written nowhere."""
        later = circumstances.later(sql, dialect)
        self.follows_clock = later is None
        others = [*(later or []), *circumstances.elsewhere(sql, outside)]
        tied = circumstances.with_ties_broken(sql, dialect)
        self.bench = Bench(self.database, sql, self.inputs, list(self.types), others, tied)

        columns = {each.name: list(each.types) for each in self.inputs}
        given = reading_given(sql, {each.name: each.reference for each in self.inputs})
        comparisons = find_comparisons(given, columns, dialect)
        self.sampler = Sampler(self.database, self.inputs, comparisons)
        constants = {cell: self._writable(cell, texts) for cell, texts in comparisons.constants.items()}
        self.variations = Variations(self.inputs, self.sampler.links, constants)

    def _writable(self, cell: Cell, texts: set[str]) -> set[str]:
        """Leave out the constants that may be secrets, and those that a hidden column really holds."""
        texts = texts - self.outside
        each = next(each for each in self.inputs if each.name == cell[0])
        if cell not in self.sampler.hidden or not texts:
            return texts
        if family(each.types[cell[1]]) != "text":
            return texts
        column = f"cast({ident(each.spelling[cell[1]])} as varchar)"
        held = f"select distinct {column} from {each.relation} where {column} in ({', '.join(map(literal, texts))})"
        return texts - {text for (text,) in self.database.fetch(held)}

    @cached_property
    def macros(self) -> dict[str, Any] | str:
        """What a unit test must have its macros return, or why it cannot."""
        asks = self.node and self.node.definition.asks_database
        return macro_overrides(self.tables, self.node, self.outside) if self.node and asks else {}

    @cached_property
    def samples(self) -> list[Fixture]:
        return [self.sampler.sample(), self.sampler.sample(from_end=True)]

    def rows_behind(self, mutant: str) -> Iterator[Fixture]:
        """Yield the real rows behind an output row that the mutant changes, if there is one."""
        with contextlib.suppress(DatabaseError, TooCostlyError):
            with self.database.time_limit(_WITNESS_SECONDS):
                row = witness(self.database, self.sql, mutant, self.types)
            wanted = {}
            for name, value in row.items():
                origin = self.tables.origin(self.name, name) if self.node else None
                for each in self.inputs:
                    node = self.tables.node_at(each.reference.table_key)
                    column = origin[1] if origin and node and origin[0] == node.name else name
                    if column.lower() in each.used and value is not None:
                        wanted[each.name, column.lower()] = value
            if wanted:
                yield self.sampler.sample(wanted)
