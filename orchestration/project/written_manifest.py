"""dbt's manifest as it is for the project that its user wrote, with no trace of the shadow project."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from orchestration.core import graph

if TYPE_CHECKING:
    from orchestration.project.runner import Dbt

Document = dict[str, Any]

_KINDS = (
    *("nodes", "sources", "macros", "docs", "exposures", "functions", "metrics", "groups"),
    *("semantic_models", "unit_tests", "saved_queries"),
)


def written_manifest(dbt: "Dbt") -> Document:
    """Return the contents of `manifest.json`, with nothing compiled."""
    from dbt.artifacts.resources.types import ModelLanguage
    from dbt_common.utils.encoding import JSONEncoder

    document = dbt.manifest.writable_manifest().to_dict(omit_none=False, context={"artifact": True})
    document = as_written(json.loads(json.dumps(document, cls=JSONEncoder)), dbt)
    for entry in _entries(document):
        # These name files in weir's cache.
        entry.update(dict.fromkeys(entry.keys() & {"build_path", "compiled_path"}))
    for macro in document["macros"].values():
        # One of dbt's own macros names a language that dbt's schema for the manifest does not allow.
        if languages := macro.get("supported_languages"):
            macro["supported_languages"] = [name for name in languages if name in list(ModelLanguage)]
    # dbt compares a source's database by name, and would take every source for modified.
    ours, in_dbt = dbt.profile.catalog, dbt.adapter.catalog_in_dbt(dbt.profile)
    for source in document["sources"].values():
        if source["database"] == ours != source.get("unrendered_database"):
            source["database"] = in_dbt
    return document


def for_the_shadow(document: Document, dbt: "Dbt") -> Document:
    """Undo what `written_manifest` did for plain dbt, so that the shadow project can be compared with it."""
    for source in document["sources"].values():
        if source["database"] == dbt.adapter.catalog_in_dbt(dbt.profile) != source.get("unrendered_database"):
            source["database"] = dbt.profile.catalog
    return document


def as_written(document: Document, dbt: "Dbt") -> Document:
    """Give a manifest of the shadow project the user's paths, and only those of weir's macros that it uses."""
    _drop_unused_macros(document, dbt)
    project = document["metadata"]["project_name"]
    for entry in _entries(document):
        if entry.get("root_path") and entry["package_name"] != project:
            package = entry["root_path"].rpartition("/dbt_packages/")[2]
            entry["root_path"] = str(dbt.shadow.packages_dir / package)
        elif entry.get("root_path"):
            entry["root_path"] = str(dbt.workspace.project_dir)
        if entry["package_name"] == project:
            path = dbt.shadow.as_written(entry["original_file_path"])
            if entry.get("path") == entry["original_file_path"]:
                entry["path"] = path
            entry["original_file_path"] = path
        if (patch := entry.get("patch_path") or "").startswith(prefix := f"{project}://"):
            entry["patch_path"] = prefix + dbt.shadow.as_written(patch.removeprefix(prefix))
    return document


def _drop_unused_macros(document: Document, dbt: "Dbt") -> None:
    macros, project = document["macros"], document["metadata"]["project_name"]
    added = {
        unique_id
        for unique_id, macro in macros.items()
        if macro["package_name"] == project and dbt.shadow.is_added(macro["original_file_path"])
    }
    called = [
        name for entry in _entries(document) if entry["unique_id"] not in added for name in _calls(entry)
    ]
    for unique_id in added - graph.reach(lambda name: _calls(macros.get(name, {})), called):
        del macros[unique_id]


def _calls(entry: Document) -> list[str]:
    return list(filter(None, (entry.get("depends_on") or {}).get("macros") or []))


def _entries(document: Document) -> Iterator[Document]:
    for kind in _KINDS:
        yield from document[kind].values()
    for entries in (document["disabled"] or {}).values():
        yield from entries
