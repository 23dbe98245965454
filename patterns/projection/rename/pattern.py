from orchestration.transforms.authoring import (
    Field,
    Name,
    Node,
    Output,
    Parameters,
    Step,
    column,
    find_name,
    pattern,
    select,
)


class Params(Parameters):
    old: Name | None = Field(None, alias="from", description="One column's name.")
    to: Name | None = Field(None, description="Its new name.")
    mappings: dict[str, Name] = Field(default_factory=dict, description="New names, by old name.")


@pattern(
    version=1,
    output=Output("The same columns, renamed in place.", keeps_columns=False),
    carries_rejected=True,
)
def build(step: Step, params: Params) -> Node:
    """Rename columns.

    All change at once, so two may swap names.
    """
    if (params.old is None) != (params.to is None) or not (params.old or params.mappings):
        raise step.error("`rename` needs both `from` and `to`, or `mappings`.", "Add what is missing.")
    pairs = params.mappings | ({params.old: params.to} if params.old and params.to else {})
    new_names = {step.name(old): new for old, new in pairs.items()}
    columns: dict[str, Node] = {}
    for name in step.columns:
        new = new_names.get(name, name)
        if find_name(new, columns):
            raise step.error(f"This gives two columns named '{new}'.", "Drop one of them first.", new)
        columns[new] = column(name)
    return select(columns)
