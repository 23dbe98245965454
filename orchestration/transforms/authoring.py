"""What a pattern's `pattern.py` imports. Every name here is public."""

from pydantic import Field

from orchestration.sql import types
from orchestration.sql.trees import (
    SOURCE,
    Node,
    Schema,
    all_of,
    any_of,
    case,
    column,
    describe_values,
    find_name,
    named,
    ordered,
    select,
    sql,
    table,
    union_all,
)
from orchestration.sql.trees import constant as literal
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.library.definition import Output, Parameters, pattern
from orchestration.transforms.library.step import Step
from orchestration.transforms.spec.base import Ignored, Name, Names, Value, unsupported

__all__ = [
    "SOURCE",
    "Field",
    "Ignored",
    "Name",
    "Names",
    "Node",
    "Output",
    "Parameters",
    "PythonCall",
    "Schema",
    "Step",
    "Value",
    "all_of",
    "any_of",
    "case",
    "column",
    "describe_values",
    "find_name",
    "literal",
    "named",
    "ordered",
    "pattern",
    "select",
    "sql",
    "table",
    "types",
    "union_all",
    "unsupported",
]
