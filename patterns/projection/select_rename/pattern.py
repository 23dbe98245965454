from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    find_name,
    pattern,
    select,
)


class Params(Parameters):
    columns: Names = Field(
        default_factory=list, description="The columns to keep, in order, by their old names."
    )
    rename: dict[str, Name] = Field(
        default_factory=dict, description="New names, by old name. These are kept too."
    )


@pattern(
    version=1,
    output=Output("Only `columns` and those in `rename`.", keeps_columns=False),
    carries_rejected=True,
)
def build(step: Step, params: Params) -> Node:
    """Keep some columns, and rename them.

    A new name may be that of a column which is not kept.
    """
    new_names = {step.name(old): new for old, new in params.rename.items()}
    columns: dict[str, Node] = {}
    for name in step.names([*params.columns, *new_names]):
        new = new_names.get(name, name)
        if find_name(new, columns):
            raise step.error(f"This gives two columns named '{new}'.", "Rename one of them.", new)
        columns[new] = step.column(name)
    if not columns:
        raise step.error("`select_rename` keeps no column.", "Give `columns`, `rename` or both.")
    return select(columns)
