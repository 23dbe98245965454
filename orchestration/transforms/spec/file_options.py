"""OLC's `source.options`, and the settings of landing's reader that they stand for."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from orchestration.config.settings import Encoding, Separator
from orchestration.transforms.spec.base import Ignored, Keys, Name, unsupported

Count = Annotated[int, Field(ge=0, le=9999)]
_SETTINGS = {
    "delimiter": "separator",
    "encoding": "encoding",
    "sheet_name": "sheet",
    "header_row": "header_row",
    "skip_footer": "footer_rows",
    "strip": "trim",
    "row_tag": "row_tag",
}


class FixedColumn(Keys):
    name: Name
    start: int = Field(ge=1, description="Its first position, from 1.")
    width: int = Field(ge=1)


class FileOptions(Keys):
    delimiter: Annotated[Separator | None, BeforeValidator(lambda text: "\t" if text == "\\t" else text)] = (
        None
    )
    encoding: Encoding | None = None
    skip_rows: Count | None = Field(default=None, description="The number of lines above the table.")
    has_header: bool | None = Field(default=None, description="With false, the fields are taken in order.")
    null_values: list[str] | None = None
    decimal_comma: bool | None = None
    sheet_name: Name | None = None
    header_row: Annotated[int, Field(ge=1, le=9999)] | None = None
    skip_footer: Count | None = None
    row_tag: Name | None = Field(default=None, description="The XML element that is one row.")
    columns: list[FixedColumn] = Field(default_factory=list, description="The layout of a fixed-width file.")
    strip: bool | None = None
    multiline: Ignored = None
    quote_char: Annotated[Any, unsupported("Only the double quote encloses a field.", '"')] = None
    comment_prefix: Annotated[Any, unsupported("Use `skip_rows` and `skip_footer`.")] = None
    record_length: Annotated[Any, unsupported("Put each record on a line of its own.")] = None
    archive_member: Annotated[Any, unsupported("Unpack the archive.")] = None
    implied_decimals: Annotated[Any, unsupported("Divide in a `derive` step.")] = None
    date_formats: Annotated[Any, unsupported("Use `strptime` in a `derive` step with `phase: pre`.")] = None
    engine_options: Annotated[Any, unsupported("Remove it.")] = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.header_row and (self.skip_rows is not None or self.has_header is False):
            raise ValueError("Give either `header_row`, or `skip_rows` and `has_header`.")
        if self.skip_rows and self.has_header is False:
            raise ValueError("weir can skip rows only above a header, so not with `has_header: false`.")
        if len({column.name.lower() for column in self.columns}) < len(self.columns):
            raise ValueError("`columns` names a column twice.")
        return self

    def settings(self, *, is_fixed_width: bool) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True)
        settings = {setting: given[key] for key, setting in _SETTINGS.items() if key in given}
        if self.has_header is False:
            settings["header_row"] = 0
        elif self.skip_rows is not None or (self.has_header and not self.header_row):
            has_header = bool(self.has_header) or not is_fixed_width
            settings["header_row"] = (self.skip_rows or 0) + has_header
        if nulls := [text for text in self.null_values or () if text.strip()]:
            settings["null_values"] = nulls
        if self.decimal_comma is not None:
            settings["decimal"] = "," if self.decimal_comma else "."
        return settings
