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
    from_name: Name | None = Field(None, description="Another spelling of `from`.")
    to_name: Name | None = Field(None, description="Another spelling of `to`.")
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
    if (params.old and params.from_name) or (params.to and params.to_name):
        raise step.error("`rename` has a name in two spellings.", "Keep `from` and `to`.")
    one, to = params.old or params.from_name, params.to or params.to_name
    if (one is None) != (to is None) or not (one or params.mappings):
        raise step.error("`rename` needs both `from` and `to`, or `mappings`.", "Add what is missing.")
    pairs = params.mappings | ({one: to} if one and to else {})
    new_names = {step.name(old): new for old, new in pairs.items()}
    columns: dict[str, Node] = {}
    for name in step.columns:
        new = new_names.get(name, name)
        if find_name(new, columns):
            raise step.error(f"This gives two columns named '{new}'.", "Drop one of them first.", new)
        columns[new] = column(name)
    return select(columns)
