from orchestration.transforms.authoring import (
    Node,
    Output,
    Parameters,
    Step,
    column,
    find_name,
    pattern,
    select,
    union_all,
)
from orchestration.transforms.compiler.plan import Appends


class Params(Parameters):
    pass


@pattern(version=1, output=Output("The same columns.", rows="any"), history=True)
def build(step: Step, params: Params) -> Node:
    """Add to the table the rows that it does not have yet. This is `strategy: append`.

    A row that the input has three times is in the table three times, however often that input is run.
    Rows that are read by delta are new, and are all added.
    """
    previous, stamps = step.previous(step.columns), step.setting.stamps
    stable = [name for name in step.columns if not find_name(name, stamps)]
    new = select(step.columns)
    if not step.setting.new_rows_only:
        if not stable:
            raise step.error("Every column holds the run's id or time.", "Map a column of the input too.")
        values = {name: stamps.get(find_name(name, stamps) or "", column(name)) for name in step.columns}
        new = select(values, select(stable).except_(select(stable, previous), distinct=False))
    step.setting.history = Appends()
    return union_all([select(step.columns, previous), new])
