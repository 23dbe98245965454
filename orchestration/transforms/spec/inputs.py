"""What a transform reads: weir's `inputs`, and OLC's `source` and `links`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orchestration.transforms.spec.base import Ignored, Keys, Name, Names, unsupported
from orchestration.transforms.spec.file_options import FileOptions

FILE_COLUMN = "_file"
_LAND_IT = "weir reads tables and files. Put the data in landing/, or in a dbt model."


class Watermark(Keys):
    cursor: Name = Field(description="The column that grows as rows arrive, such as `updated_at`.")
    tiebreaker: Names = Field(
        min_length=1, description="The columns that tell apart rows with the same cursor value."
    )
    late_rows: Literal["report", "read"] = Field(
        default="report",
        description="Rows that arrive behind the watermark are reported. With `read`, also read.",
    )


class Increment(Watermark):
    """The watermark of a contract's `source`, which has no tiebreaker."""

    tiebreaker: Names = Field(default_factory=list)
    unread: Names = Field(default_factory=list, description="Columns that are no part of a row.")


class Input(Keys):
    ref: Name | None = Field(default=None, description="A dbt model, seed or snapshot, or another transform.")
    source: str | None = Field(
        default=None, pattern=r"^[^.]+\..+$", description="A dbt source, as `source.table`."
    )
    read: Literal["full", "delta"] | None = Field(
        default=None, description="Default: `delta` with a watermark."
    )
    watermark: Watermark | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"source" if "." in data else "ref": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.ref is None) == (self.source is None):
            raise ValueError("An input has either `ref` or `source`.")
        if self.read and (self.read == "delta") != (self.watermark is not None):
            raise ValueError("`read: delta` needs a `watermark`, and `read: full` takes none.")
        return self


class Link(Keys):
    name: Name
    path: str | None = Field(default=None, description="A file, relative to the spec.")
    table: str | None = Field(
        default=None, description="A model, transform or `source.table` of the workspace."
    )
    columns: Names = Field(default_factory=list)
    filter: str | None = None
    query: Annotated[Any, unsupported("Use `columns` and `filter`, or a `sql` step.")] = None
    type: Ignored = None
    broadcast: Ignored = None


class PostIngestion(Keys):
    action: Annotated[Any, unsupported("weir never moves or deletes an input.", "retain")] = None
    cleanup_is_blocking: Ignored = None
    archive_path: Ignored = None


class Source(Keys):
    type: Annotated[Any, unsupported(_LAND_IT, "landing", "file", "table", "delta", "iceberg")] = None
    path: str | None = Field(
        default=None, description="Its last part names the model or landing table to read."
    )
    format: Ignored = None
    pattern: Annotated[Any, unsupported("Every file in landing/<table>/ is read.")] = None
    query: Annotated[Any, unsupported("Use a `sql` step with `phase: pre`.")] = None
    options: FileOptions = Field(default_factory=FileOptions, description="How to read the files.")
    flatten_nested: bool | list[Name] = Field(
        default=False,
        description="Make a column `parent_child` of each member of an object, or of these columns.",
    )
    empty_behavior: Annotated[Any, unsupported("Use the dataset rule `row_count_between`.", "skip")] = None
    post_ingestion: PostIngestion | None = None
    dlt: Annotated[Any, unsupported(_LAND_IT)] = None
    load_mode: Literal["full", "incremental", "cdc"] = "full"
    watermark_field: Name | None = Field(
        default=None,
        description="The column that grows as rows arrive. Default: each landing file is read once.",
    )
    watermark_strategy: Ignored = None
    watermark_date_parts: Ignored = None
    cdc_op_field: Name | None = Field(default=None, description="The column that says what kind a change is.")
    cdc_delete_values: Names = Field(default_factory=list, description="Its values that mean a delete.")
    cdc_timestamp_field: Name | None = Field(default=None, description="The column that orders the changes.")
    partition: Annotated[Any, unsupported("Use a `filter` step.")] = None
    partition_filters: Annotated[Any, unsupported("Use a `filter` step.")] = None
    lookback: str | None = Field(
        default=None, description="With this, rows that arrive behind the watermark are read, however late."
    )
    from_date: Annotated[Any, unsupported("Use a `filter` step.")] = None
    to_date: Annotated[Any, unsupported("Use a `filter` step.")] = None
    target_path: Ignored = None
    pipeline_log_table: Ignored = None
    pipeline_name: Ignored = None
    manifest_path: Ignored = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        """A key that is switched off, as `lookback: false`, counts as not written."""
        if not isinstance(data, dict):
            return data
        blank = {key for key, value in data.items() if value in (False, [], {}) and key in cls.model_fields}
        return {key: value for key, value in data.items() if key not in blank}

    @property
    def cursor(self) -> str | None:
        return self.cdc_timestamp_field or self.watermark_field

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        is_feed = self.load_mode == "cdc" or self.cdc_delete_values or self.cdc_timestamp_field
        if (is_feed or self.cdc_op_field) and not (self.cdc_op_field and self.cdc_delete_values):
            raise ValueError("A change feed needs both `cdc_op_field` and `cdc_delete_values`.")
        if self.load_mode == "full" and (self.lookback or self.cdc_op_field):
            key = "lookback" if self.lookback else "cdc_op_field"
            raise ValueError(f"`{key}` needs `load_mode: incremental` or `cdc`.")
        if self.lookback and not self.cursor:
            raise ValueError("`lookback` needs a `watermark_field`.")
        return self
