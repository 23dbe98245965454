from orchestration.transforms.authoring import Field, Name, Node, Output, Parameters, Step, pattern


class Params(Parameters):
    columns: dict[str, Name] = Field(description="A type by column, such as `long` or `decimal(10,2)`.")


@pattern(version=1, output=Output("Replaces each of `columns`."), carries_rejected=True)
def build(step: Step, params: Params) -> Node:
    """Change the types of columns.

    A value that is not of the type quarantines its row, under the rule `<column>_type`. Numbers are
    rounded to the type's precision; text such as `1.5` is not an integer.
    """
    return step.with_columns(
        {
            name: step.converted(name, step.type_named(type_), rounding=True)
            for name, type_ in params.columns.items()
        }
    )
