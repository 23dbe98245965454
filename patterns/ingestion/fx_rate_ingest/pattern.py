import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from orchestration.storage import digest
from orchestration.transforms.authoring import (
    Field,
    Name,
    Names,
    Output,
    Parameters,
    PythonCall,
    Step,
    pattern,
)
from orchestration.transforms.library.verdicts import exactly_one

_COLUMNS = {"rate_date": "DATE", "base_currency": "VARCHAR", "currency": "VARCHAR", "rate": "DOUBLE"}


class Params(Parameters):
    path: Name | None = Field(None, description="A CSV, ZIP or xlsx file, relative to the spec.")
    url: Name | None = Field(None, description="Or its address. There is no default.")
    currencies: Names = Field(default_factory=list, description="Keep only these. Each must have a rate.")
    read: dict[str, Any] = Field(
        default_factory=dict,
        description="Settings of landing's reader, such as `date_order` or `short_rows`.",
    )
    request_timeout_seconds: float = Field(
        30, gt=0, le=3600, description="The limit for each attempt to download."
    )
    retries: int = Field(2, ge=0, le=10, description="Further attempts after a time-out or a server's error.")
    timeout_seconds: float = Field(300, gt=0, le=604_800, description="The limit for the whole step.")


@pattern(
    version=1,
    output=Output(
        "`rate_date`, `base_currency` (EUR), `currency` and `rate`.", rows="any", keeps_columns=False
    ),
    runtime="python",
    reads_source=False,
)
def build(step: Step, params: Params) -> PythonCall:
    """Read the European Central Bank's euro reference rates, for `convert_currency`.

    It reads the daily file and the history, which have a column for each currency, and the data portal's
    downloads, which have a column for each series or a row for each rate. `N/A` gives no row. Anything else that
    is not a positive rate fails the run, as does a file with no rates. A file is read again when it changes, and
    a URL whenever the transform is run.
    """
    exactly_one(step, path=params.path, url=params.url)
    if step.columns:
        raise step.error(
            "`fx_rate_ingest` reads no input.", "Make it the first step of a transform of its own."
        )
    if params.url and not _is_web_address(params.url):
        raise step.error("`url` is not an http or https address.", "Correct it, or use `path` for a file.")
    settings = params.model_dump(exclude={"timeout_seconds"} | (set() if params.read else {"read"}))
    runner = Path(__file__).with_name("runner.py")
    call = step.python(runner, _COLUMNS, settings, inputs=[], timeout_seconds=params.timeout_seconds)
    if not params.path:
        return call
    file = step.file(params.path)
    return replace(
        call, files=[str(file)], version=digest(call.version, hashlib.sha256(file.read_bytes()).hexdigest())
    )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
