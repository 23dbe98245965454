"""The lineage of a runner that matches rows to a reference."""

from orchestration.runners.sdk import Runner


def emit_lineage(
    runner: Runner, matched_on: list[str], computed: list[str], *, decides_rows: bool = False
) -> None:
    lineage, params = runner.lineage, runner.params
    lineage.passes()
    lineage.rows(*(matched_on if decides_rows else ()), how="JOIN")
    for output, name in params["fields"].items():
        lineage.column(output, f"{params['reference']}.{name}", how="IDENTITY")
        lineage.column(output, *matched_on, how="JOIN")
    for output in computed:
        lineage.column(output, *matched_on)
