"""A workspace with each transform twice. A hook has `NAME_whole` rewritten whole by every run."""

import json

from tests.transforms.changes.histories import SPECS


def twin_files(names):
    hooks = {f"{name}_whole": {"+post-hook": "select 1"} for name in names}
    project = {"name": "shop", "profile": "shop", "models": {"+materialized": "table", "shop": hooks}}
    specs = {
        f"transforms/{name}{end}.yaml": json.dumps(SPECS[name]) for name in names for end in ("", "_whole")
    }
    return specs | {"dbt_project.yml": json.dumps(project)}


def partial_writes(ledger, names):
    """For each transform, how many builds in a row have written only its changed rows."""
    assert not any(ledger.seen[f"{name}_whole"].partial_writes for name in names)
    return [ledger.seen[name].partial_writes for name in names]
