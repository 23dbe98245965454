"""Trino's SQL."""

from collections.abc import Mapping, Sequence

from orchestration.engines.trino.types import from_trino, to_trino
from orchestration.sql.dialect import Dialect, Fetch, Function
from orchestration.sql.type_names import family


class TrinoDialect(Dialect):
    name = "trino"
    list_tables = "show tables"
    has_star_replace = False
    has_macros = False
    has_standard_using = True
    names_every_unnested_column = True
    enforced_constraints = frozenset({"not_null"})

    def functions(self, fetch: Fetch) -> list[Function]:
        return [Function(name.lower(), type_) for name, _, _, type_, *_ in fetch("show functions")]

    def significant(self, value: str, digits: int) -> str:
        return f"format('%.{digits - 1}e', try_cast({value} as double))"

    def as_text(self, value: str, type_: str) -> str:
        if family(type_) == "nested":
            return f"json_format(cast({value} as json))"
        return f"from_utf8({value})" if type_ == "BLOB" else f"cast({value} as varchar)"

    def row_number(self, row_hash: str) -> str:
        # An Iceberg table's rows have no order, so their values give one.
        return f"row_number() over (order by {row_hash}) - 1"

    def scrambled(self, number: str) -> str:
        return f"crc32(xxhash64(to_big_endian_64({number})))"

    def quantiles(self, value: str, ranks: Sequence[float]) -> str:
        # approx_percentile can answer differently for the same rows.
        ordered = f"array_sort(array_agg({value}) filter (where {value} is not null))"
        picked = ", ".join(f"sorted[cast(ceil({rank} * cardinality(sorted)) as integer)]" for rank in ranks)
        return f"transform(array[{ordered}], sorted -> if(sorted is not null, array[{picked}]))[1]"

    def fail(self, message: str) -> str:
        return f"fail({message})"

    def as_stored_types(self, columns: Mapping[str, str]) -> dict[str, str]:
        return {name.lower(): from_trino(to_trino(type_).lower()) for name, type_ in columns.items()}
