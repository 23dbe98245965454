from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    column,
    find_name,
    literal,
    pattern,
    select,
    sql,
    types,
    union_all,
)
from orchestration.transforms.library.values import common_type


class Params(Parameters):
    id_vars: Names = Field(
        default_factory=list, description="The columns to keep. Default: all but `value_vars`."
    )
    value_vars: Names = Field(
        default_factory=list, description="The columns that become rows. Default: all but `id_vars`."
    )
    value_cols: Names | None = Field(None, description="Another spelling of `value_vars`.")
    key_field: Name = Field("key", description="The column for their names.")
    value_field: Name = Field(
        "value", description="The column for their values. It is text if their types differ in kind."
    )
    include_nulls: bool = Field(False, description="Give a row for a NULL too.")
    value_aliases: dict[str, str] = Field(default_factory=dict, description="By column, the name to write.")


@pattern(
    version=1, output=Output("`id_vars`, `key_field` and `value_field`.", rows="any", keeps_columns=False)
)
def build(step: Step, params: Params) -> Node:
    """Turn columns into rows."""
    ids, measures = step.names(params.id_vars), step.names(params.value_vars or params.value_cols or [])
    if ids and not measures:
        measures = [name for name in step.columns if name not in ids]
    if not measures:
        raise step.error("`unpivot` has no columns to turn into rows.", "Give `value_vars`.")
    ids = ids or [name for name in step.columns if name not in measures]
    for name, others in ((params.key_field, [*ids, params.value_field]), (params.value_field, ids)):
        if find_name(name, others):
            raise step.error(
                f"This gives two columns named '{name}'.", "Change `key_field` or `value_field`."
            )
    aliases = {step.name(name): alias for name, alias in params.value_aliases.items()}
    type_ = common_type([], *map(step.type, measures))
    parts = []
    for name in measures:
        pair = {
            params.key_field: literal(aliases.get(name, name)),
            params.value_field: types.convert(column(name), step.type(name), type_),
        }
        part = select({kept: column(kept) for kept in ids} | pair)
        parts.append(part if params.include_nulls else part.where(sql("$x is not null", x=column(name))))
    return union_all(parts)
