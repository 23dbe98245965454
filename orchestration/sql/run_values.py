"""The values that differ from run to run. A transform's SQL reads each as a DuckDB variable of this name."""

RUN_ID = "weir_run_id"
RUN_STARTED_AT = "weir_run_started_at"

ENVIRONMENT_VARIABLES = {RUN_ID: "WEIR_RUN_ID", RUN_STARTED_AT: "WEIR_RUN_STARTED_AT"}
"""Where a dbt model finds each."""
