"""What the extractor knows of Trino's functions. The server can take minutes to plan `show functions`.

No function there can read a table, so one that is not named here is still made from its arguments alone.
"""

AGGREGATES = {
    "any_value", "approx_distinct", "approx_most_frequent", "approx_percentile", "approx_set", "arbitrary",
    "array_agg", "avg", "bitwise_and_agg", "bitwise_or_agg", "bitwise_xor_agg", "bool_and", "bool_or", "checksum",
    "convex_hull_agg", "corr", "count", "count_if", "covar_pop", "covar_samp", "every", "geometric_mean",
    "geometry_union_agg", "histogram", "kurtosis", "make_set_digest", "map_agg", "map_union", "max", "max_by",
    "merge", "merge_set_digest", "min", "min_by", "multimap_agg", "numeric_histogram", "qdigest_agg", "reduce_agg",
    "regr_intercept", "regr_slope", "skewness", "spatial_partitioning", "stddev", "stddev_pop", "stddev_samp", "sum",
    "tdigest_agg", "var_pop", "var_samp", "variance",
}  # fmt: skip

_HASHES = (
    "md5", "sha1", "sha256", "sha512", "xxhash64", "murmur3", "crc32", "spooky_hash_v2_32", "spooky_hash_v2_64",
    "hmac_md5", "hmac_sha1", "hmac_sha256", "hmac_sha512",
)  # fmt: skip
_ALIKE = ("count", "min", "max", "min_by", "max_by", "any_value", "arbitrary", "array_agg")

STAND_INS = {
    **dict.fromkeys(_HASHES, "hash"),
    **{name: name for name in _ALIKE},
    "approx_distinct": "approx_count_distinct",
    "element_at": "list_extract",
    "transform": "list_transform",
    "filter": "list_filter",
}
"""DuckDB's function with the same edges, where they are not those of any scalar or any aggregate."""

OWN_SYNTAX = {
    "cast", "try_cast", "try", "if", "coalesce", "grouping", "extract", "position", "substring", "trim", "listagg",
    "normalize", "map", "json_array", "json_exists", "json_object", "json_query", "json_table", "json_value",
}  # fmt: skip

KEYWORDS = {"date", "filter", "format", "merge", "replace", "sequence", "truncate", "uuid"}
"""Functions whose names sqlglot takes for keywords."""
