"""A small workspace, and a client of its server."""

import contextlib
import json
import os
import subprocess
import time
from functools import cached_property
from pathlib import Path

import requests

from tests.support import BIN, Space

SECRET = "ann@example.org"
SHOP = {
    "seeds/orders.csv": f"id,email,amount\n1,{SECRET},10\n2,bo@example.org,20\n3,cy@example.org,-5\n",
    "seeds/orders.yml": """
        seeds:
          - name: orders
            columns:
              - name: email
                config: {meta: {weir: {classification: restricted}}}
    """,
    "models/revenue.sql": """
        select sum(amount) * {{ var('factor', env_var('FACTOR', 1)) }} as total from {{ ref('orders') }}
        {% if var('endless', false) %} where amount < (select sum(hash(range)) from range(9000000000000)) {% endif %}
        {% if var('broken', false) %} where email::integer > 0 {% endif %}
    """,
    "tests/revenue_is_positive.sql": "select * from {{ ref('revenue') }} where total <= 0",
}


def eventually(look, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return found


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def descendants(pid):
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


class Api:
    """A running `weir serve`. Each answer is checked against its OpenAPI schema."""

    def __init__(self, space: Space, **variables):
        self.space = space
        self._log = space.root.with_suffix(".log")
        command = [BIN / "weir", "-C", space.root, "serve", "--port", "0", "--json"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=os.environ | variables
            )
        said = json.loads(self.process.stdout.readline() or "null")
        assert said and "url" in said, self.said
        self.url, self.token_file = said["url"], said["token_file"]
        self.token = variables.get("WEIR_API_TOKEN") or Path(self.token_file).read_text().strip()
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    @property
    def said(self):
        return self._log.read_text()

    @cached_property
    def _schema(self):
        import schemathesis

        return schemathesis.openapi.from_dict(self.session.get(f"{self.url}/openapi.json").json())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.close()
        if self.process.poll() is None:
            self.process.terminate()
            self.process.communicate(timeout=60)
            assert self.process.returncode == 0 and "Traceback" not in self.said, self.said

    def send(self, method, path, body=None, status=200, **options):
        answer = self.session.request(method, f"{self.url}/api/v1{path}", json=body, timeout=300, **options)
        assert answer.status_code == status, answer.text
        if operation := self._schema.find_operation_by_path(method, f"/api/v1{path.partition('?')[0]}"):
            operation.validate_response(answer)
        if status >= 400:
            assert all(answer.json()["error"][key] for key in ("cause", "place", "fix")), answer.text
        return answer.json()

    def get(self, path, status=200, **params):
        return self.send("GET", path, None, status, params=params)

    def post(self, path, body=None, status=200):
        return self.send("POST", path, body, status)

    def start(self, body=None, path="/runs"):
        return f"/runs/{self.post(path, body, 202)['run_id']}"

    def run(self, body=None, path="/runs"):
        return self.get(self.start(body, path), wait=240)

    def start_endless(self):
        run = self.start({"vars": {"endless": True}})
        eventually(lambda: any("revenue" in line["message"] for line in self.get(f"{run}/logs")["items"]))
        return run
