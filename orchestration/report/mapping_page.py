"""The page on which suggested mappings are reviewed. It holds nothing of a workspace, and asks the API for it."""

from functools import cache
from typing import get_args

from orchestration.report.shell import render_page
from orchestration.transforms.spec.model import Spec
from orchestration.transforms.spec.target import ContextKey

_STYLES = ("page", "review")
_SCRIPTS = (
    *("parts", "state", "api", "picker", "inputs", "joins", "target", "upload"),
    *("trial", "editor", "review", "rows", "save", "steps", "sign_in"),
)


@cache
def mapping_page() -> str:
    static = [
        "layout.css",
        *(f"mappings/{name}.css" for name in _STYLES),
        "dom.js",
        *(f"mappings/{name}.js" for name in _SCRIPTS),
    ]
    constants = {
        "contextKeys": get_args(ContextKey),
        "reviewBelow": Spec.model_fields["review_below"].default,
    }
    return render_page("mappings.html", static, calls_server=True, constants=constants)
