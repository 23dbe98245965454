"""What the server refuses, and the form in which it does."""

import socket
import stat
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from orchestration.errors import UsageError
from orchestration.server.token import api_token


@pytest.mark.parametrize("header", [None, "", "Bearer", "Bearer wrong", "Bearer é", "Basic {}", "Bearer {}x"])
def test_every_route_needs_the_token(api, header):
    routes = api.session.get(f"{api.url}/openapi.json").json()["paths"]
    assert len(routes) > 20
    for path, methods in routes.items():
        for method in methods:
            headers = {"Authorization": header and header.format(api.token)}
            assert api.session.request(method, api.url + path, headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "shop.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "127.0.0.1@shop.example"}, 403),
        ({"Origin": "http://shop.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(api, headers, status):
    api.send("GET", "/runs", None, status, headers=headers)
    assert api.session.get(f"{api.url}/docs", headers=headers).status_code == status


def test_it_listens_on_loopback_alone(api):
    port = urlsplit(api.url).port
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line]
    assert [address for address in listening if address.endswith(f":{port:04X}")] == [f"0100007F:{port:04X}"]


def test_a_body_has_a_limit_whether_or_not_it_states_its_length(api):
    large, headers = b'{"reason": "' + b"x" * 1_000_000 + b'"}', {"Content-Type": "application/json"}
    for data in (large, iter([large[:10], large[10:]])):
        found = api.send("POST", "/runs", None, 413, data=data, headers=headers)
        assert "1,000,000 bytes" in found["error"]["cause"]


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ({"selct": "a"}, "body.selct"),
        ({"select": "--profiles-dir"}, "body.select"),
        ({"threads": 0}, "body.threads"),
        ({"full": "yes"}, "body.full"),
        ({"vars": {"factor": ["{{ env_var('HOME') }}"]}}, "body.vars"),
        ({"period": "July"}, ""),
    ],
)
def test_a_mistaken_run_is_refused_with_its_place(api, body, place):
    before = api.get("/runs")["total"]
    assert api.post("/runs", body, 422)["error"]["place"].startswith(place)
    assert api.get("/runs")["total"] == before


def test_a_body_that_is_not_json_says_so(api):
    for headers, words in (({"Content-Type": "application/json"}, "not JSON"), ({}, "Content-Type")):
        assert words in api.send("POST", "/runs", None, 422, data=b"{a", headers=headers)["error"]["cause"]


@pytest.mark.parametrize("name", ["..%2F..%2Fdbt_project", "%2E%2E%2Ftoken", "%2Fetc%2Fpasswd", "a.b"])
def test_a_name_reaches_no_file(api, name):
    for path in (f"/transforms/{name}", f"/runs/{name}", f"/previews/{name}", f"/transform-patterns/{name}"):
        api.get(path, 404)
    api.get("/status", 422, target="../other")
    api.post("/previews", {"base": str(api.space.root / "warehouse.duckdb")}, 422)


def test_lists_are_paged(api):
    first = api.get("/transform-patterns", limit=3)
    second = api.get("/transform-patterns", limit=500, offset=first["next_offset"])
    ids = [item["id"] for item in first["items"] + second["items"]]
    assert ids == [pattern.id for pattern in api.space.workspace.patterns()]
    assert (len(first["items"]), first["total"], second["next_offset"]) == (3, len(ids), None)
    api.get("/runs", 422, limit=501)


def test_a_second_server_and_a_port_in_use_are_refused(api, published_shop, tmp_path):
    assert "already running" in api.space.weir("serve", "--port", "0", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        other = published_shop.copy(tmp_path / "other")
        assert "--port" in other.weir("serve", "--port", taken.getsockname()[1], status=2).err


def test_the_token_is_private_and_lasts_until_others_can_read_it(tmp_path, monkeypatch):
    monkeypatch.delenv("WEIR_API_TOKEN", raising=False)
    token, path = api_token(tmp_path / "token")
    assert len(token) > 40 and api_token(path)[0] == token
    path.chmod(0o644)
    assert api_token(path)[0] != token
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    monkeypatch.setenv("WEIR_API_TOKEN", "mine\n")
    assert api_token(path) == ("mine", None)
    monkeypatch.setenv("WEIR_API_TOKEN", "two words")
    with pytest.raises(UsageError, match="header"):
        api_token(path)


@pytest.mark.slow
def test_the_reference_works_offline_in_a_browser(api, browser):
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(api.url)
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(api.token)
    page.locator(".auth-btn-wrapper .authorize").click()
    page.get_by_role("button", name="Close").last.click()
    route = page.locator("#operations-state-list_generations")
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    route.get_by_role("button", name="Execute").click()
    assert '"published"' in route.locator(".live-responses-table .highlight-code").first.inner_text()
    assert [url for url in asked if not url.startswith((api.url, "data:", "blob:"))] == []
