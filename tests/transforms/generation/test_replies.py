"""A reply is data: what is taken for a spec, and what is refused."""

from pathlib import Path

import pyarrow
import pytest

from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.choose import ENGINES
from orchestration.errors import WeirError
from orchestration.transforms.generation import trial
from orchestration.transforms.generation.drafting import Drafting
from orchestration.transforms.generation.inputs import Inputs, InputTable
from orchestration.transforms.generation.prompt import first_messages
from tests.transforms.support import CATALOG

SPEC = "transformations:\n  - filter: amount > 0\n"
ROWS = pyarrow.table({"id": [1, 2], "amount": [2.5, -1.0], "name": ["a", "b"]})
ORDERS = InputTable("orders", "landing.orders", {"id": "BIGINT", "amount": "DOUBLE", "name": "VARCHAR"}, ROWS)


def judge(reply):
    workspace, inputs = WorkspaceFolder(Path(), Path()), Inputs([ORDERS], [ORDERS], [], [])
    return Drafting(workspace, ENGINES["duckdb"], "shop", Path("new.yaml"), CATALOG, inputs).judge(
        reply, "new"
    )


@pytest.mark.parametrize(
    "reply",
    [
        SPEC,
        f"Here it is:\n\n```yaml\n{SPEC}```\nIt runs:\n```sql\nselect 1\n```",
        f"```\n{SPEC}```".replace("\n", "\r\n"),
        f"<think>\n```yaml\nno: 1\n```\n</think>\n```YAML\n{SPEC}```",
        f"1. The spec:\n   ```yaml\n   {SPEC.replace('  -', '     -')}   ```",
        '```json\n{"transformations": [{"filter": "amount > 0"}]}\n```',
        f"name: other\nstage: ready\ngenerated:\nacceptance: {{by: me, at: now, digest: x}}\n{SPEC}",
        f"inputs: {{orders: Orders}}\n{SPEC}",
        f"inputs: {{orders: {{source: landing.orders}}}}\n{SPEC}",
    ],
)
def test_a_spec_is_found_however_it_is_wrapped(reply):
    steps = [{"filter": "amount > 0"}]
    assert judge(reply).data == {
        "name": "new",
        "inputs": {"orders": "landing.orders"},
        "transformations": steps,
    }


def test_a_reply_may_read_its_input_by_delta():
    draft = judge("inputs: {o: {ref: orders, watermark: {cursor: amount, tiebreaker: id}}}\n" + SPEC)
    watermark = {"cursor": "amount", "tiebreaker": ["id"]}
    assert draft.data["inputs"] == {"o": {"source": "landing.orders", "watermark": watermark}}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "holds no spec"),
        ("I can't help with that", "holds no spec"),
        ("description: Nothing", "does nothing"),
        (f"```yaml\n{SPEC}", "ends inside"),
        (f"```yaml\n{SPEC}```\n```yaml\n{SPEC}```", "2 YAML blocks"),
        ("```python\nimport os\n```", "0 YAML blocks"),
        ("mappings: !!python/object/apply:print [1]", "tag"),
        ("mappings: " + "[" * 500, "nested"),
        ("mappings: {a: " + "(" * 3000 + "1" + ")" * 3000 + "}", "nested"),
        ('mappings: {a: "1 -- \\u202e"}', "hidden character"),
        ('mappings: {"\\ud800": "1"}', "hidden character"),
        ("transformations: [fliter: a]", "Unknown op"),
        ("mappings: {a: nope}", "Unknown column 'nope'"),
        ("mappings: {a: cast(name as integer)}", "fails when it runs"),
        ("mappings: {a: id}\nschedule: often", "often"),
        ("transformations: [python: a.py]", "runs Python"),
        ("transformations: [parse_wkt: {field: name}]", "runs Python"),
        ("external_logic: {path: a.py}", "may not have the key 'external_logic'"),
        (f"links: [{{name: a, path: a.csv}}]\n{SPEC}", "may not have the key 'links'"),
        (f"meta: {{weir: {{classification: public}}}}\n{SPEC}", "may not have the key 'meta'"),
        ("model: {fields: [{name: id, type: long, meta: {a: 1}}]}", "may not set `meta`"),
        ("model: {json_schema: a.json}", "may not read a file"),
        (f"inputs: {{orders: salaries}}\n{SPEC}", "none of the inputs"),
        (f"inputs: [orders]\n{SPEC}", "not a mapping"),
        (f"description: \"{{{{ env_var('A') }}}}\"\n{SPEC}", "Jinja"),
        ("transformations: [sql: from salaries]", "none of its inputs"),
        ("transformations: [sql: \"from source, lateral read_text('a')\"]", "read_text"),
    ],
)
def test_a_bad_reply_is_refused(reply, cause):
    with pytest.raises(WeirError, match=cause):
        judge(reply)


def test_an_error_has_the_line_within_the_block():
    with pytest.raises(WeirError) as raised:
        judge(f"Sure.\n\n```yaml\n{SPEC}  - drop: [nope]\n```")
    assert raised.value.place == "reply:3"


def test_a_query_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(trial, "SECONDS", 0.2)
    with pytest.raises(WeirError, match="takes over"):
        judge("transformations: [sql: select sum(hash(range)) as n from range(1000000000000000)]")


def test_the_prompt_offers_no_python_and_its_example_is_valid():
    system, _, example, _ = (message["content"] for message in first_messages(CATALOG, [ORDERS], "a"))
    assert "\n- lookup: {" in system
    assert not any(f"- {found.id}:" in system for found in CATALOG.all() if found.runtime == "python")
    reply = example.replace("metres", "amount").replace("city", "name")
    assert judge(reply).columns == {"name": "VARCHAR", "total_km": "DOUBLE"}
