from dataclasses import replace
from typing import Annotated, Any, Literal

from orchestration.transforms.authoring import (
    Field,
    Ignored,
    Name,
    Output,
    Parameters,
    PythonCall,
    Step,
    find_name,
    pattern,
    types,
    unsupported,
)
from orchestration.transforms.compiler.conforming import ANY
from orchestration.transforms.compiler.mentions import mentions
from orchestration.transforms.compiler.plan import EXTERNAL_LOGIC

_ENTRY = f"""

def {EXTERNAL_LOGIC}(runner):
    from orchestration.runners.external_logic import call

    call(runner, globals()[runner.params["entrypoint"]])
"""
"""Added to the end of the script, so that its errors keep their file and line."""
_RETURN_IT = "Have the function return its rows: weir writes the table."


class Params(Parameters):
    path: Name = Field(description="The Python file, relative to the spec.")
    entrypoint: Name = Field("run", description="The function in it.")
    engine: Literal["polars", "pandas", "duckdb", "spark"] = Field(
        "polars", description="The kind of data frame that it is given. Install Polars or PySpark to use it."
    )
    args: dict[str, Any] = Field(default_factory=dict, description="Its keyword arguments.")
    type: Annotated[Any, unsupported("Export the notebook as a Python file.", "python")] = Field(
        None, description="Only `python`."
    )
    handles_output: Annotated[Any, unsupported(_RETURN_IT)] = Field(None, description="Only false.")
    timeout_seconds: float = Field(600, gt=0, le=604_800, description="Its time limit.")
    output_path: Ignored = None
    output_format: Ignored = None
    kernel_name: Ignored = None


@pattern(
    version=1,
    output=Output("The same columns, and the model's other fields.", rows="any", keeps_columns=False),
    runtime="python",
)
def build(step: Step, params: Params) -> PythonCall:
    """Run a function that takes a data frame and returns one. This is OLC's `external_logic`.

    It is called as `run(frame, **args)`, with `engine`, `links` and `contract` if it takes them.
    It runs only if you allow it. See [Open Lakehouse Contracts](contracts.md#external-logic).
    """
    setting, transform = step.setting, step.setting.transform
    if transform is None or not setting.creates_table:
        raise step.error(
            "`external_logic` returns rows, and this spec creates no table.", "Use a `python` step."
        )
    used, policy = mentions(transform), transform.spec.policy
    keeps_all = not setting.declared or (policy.unknown_fields == "allow" and policy.evolution != "strict")
    columns = {
        name: type_
        for name, type_ in step.columns.items()
        if keeps_all or find_name(name, setting.declared) or name.lower() in used.named
    }
    for name, type_ in setting.declared.items():
        if not find_name(name, [*columns, *used.written, *setting.generated]):
            columns[name] = types.TEXT if type_ == ANY else type_
    contract = transform.spec.model_dump(mode="json", exclude_unset=True, exclude={"stage"})
    call = step.reuse(
        "python",
        path=params.path,
        function=params.entrypoint,
        params=params.model_dump(include={"entrypoint", "engine", "args"}) | {"contract": contract},
        columns=columns,
        timeout_seconds=params.timeout_seconds,
        inputs=[alias for alias in transform.reads if alias != transform.main],
    )
    return replace(call, source=call.source + _ENTRY, function=EXTERNAL_LOGIC)
