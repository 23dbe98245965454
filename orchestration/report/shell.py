"""Renders a self-contained page. Its template escapes every value, and its policy lets it load nothing.

A page's template extends `shell.html` and fills its `title` and `body` blocks. It may use the macros of
`parts.html`, the classes of `static/base.css` and the filters of `formats.py`.
"""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from orchestration.errors import UsageError
from orchestration.report.formats import FILTERS

_HERE = Path(__file__).parent
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def require_html_path(path: Path) -> None:
    """Refuse a path at which a page would replace something else."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError("The report is an HTML file.", place=path, fix="Give a name such as report.html.")


def render_page(
    template: str, static: Sequence[str] = (), /, *, calls_server: bool = False, **context: object
) -> str:
    """Render a template, with `base.css` and the named `.css` and `.js` files of `static/` inside it.

    The scripts are joined in order into one module, which is the only script that the policy allows. With
    `calls_server`, it may make requests to the server that the page came from.
    """
    script = _joined(static, ".js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    allowed = f"'sha256-{digest}'" if script else "'none'"
    page = _environment().get_template(template)
    return page.render(
        context,
        style=_joined(["base.css", *static], ".css"),
        script=script,
        policy=f"{_POLICY}; script-src {allowed}" + ("; connect-src 'self'" if calls_server else ""),
    )


def _joined(names: Sequence[str], suffix: str) -> str:
    files = (_HERE / "static" / name for name in names if name.endswith(suffix))
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= FILTERS
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
