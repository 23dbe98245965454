"""A transform with `creates_table: false`: one Python step, which runs for its logs."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from orchestration.sql.trees import SOURCE, Schema, find_name
from orchestration.transforms.compiler.binder import Binder
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import PythonCall, given_input
from orchestration.transforms.compiler.step_graph import StepGraph
from orchestration.transforms.compiler.steps import build_step
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform

_OF_A_TABLE = ("model", "mappings", "quality", "quarantine", "materialization", "primary_key", "links")


def compile_log_only(transform: Transform, schemas: Mapping[str, Schema]) -> PythonCall:
    """Compile the one step into a call, whose `inputs` give the spec's alias for each of the step's."""
    place = transform.place / "creates_table"
    if [use.pattern.runtime for use in transform.steps] != ["python"]:
        raise place.error("A transform that creates no table is one Python step.", "Give it just that step.")
    for key in _OF_A_TABLE:
        if key in transform.spec.model_fields_set:
            raise (transform.place / key).error(
                f"`{key}` does not apply where there is no table.", "Remove it."
            )
    for read in transform.reads.values():
        if read.watermark:
            raise read.place.error(
                "A watermark is kept with a table, and this creates none.", "Read it in full."
            )
    with closing(Binder()) as binder:
        graph, use = StepGraph(binder), transform.steps[0]
        tables = {alias: graph.give(given_input(alias), columns) for alias, columns in schemas.items()}
        chain = Chain(graph, tables, [])
        chain.current = tables.get(transform.main or "")
        call = build_step(Step(chain, Setting(transform.catalog, transform.folder, False), use.place), use)
    assert isinstance(call, PythonCall)
    inputs = {
        alias: (transform.main if alias == SOURCE else find_name(alias, tables)) or ""
        for alias in call.inputs
    }
    return replace(call, pattern=use.pattern.id, inputs=inputs)
