"""What the six data drills do to the sample, on any engine."""

# Rows of consumption, cells of region_period, failing expectations, and whether region_serving changes.
EXPECTED = {
    "late_arrival": (2120, 55, {"row_ratio", "volatility"}, True),
    "duplicated": (2200, 55, set(), False),
    "schema_changed": (1800, 45, {"row_ratio", "cell_completeness"}, True),
    "unit_changed": (2200, 55, {"no_negative", "ceiling", "volatility"}, False),
    "missing_partition": (2108, 53, {"row_ratio", "cell_completeness"}, True),
    "type_drift": (2200, 55, set(), False),
}


def answers(drills):
    return {
        d["name"]: (
            d["rows"]["consumption"],
            d["rows"]["region_period"],
            set(d["output_checks"]),
            d["serving_changed"],
        )
        for d in drills
        if d["name"] in EXPECTED
    }
