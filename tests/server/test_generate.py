"""Generating and accepting a transform, through the API."""

import pytest

from tests.server.support import SECRET, Api
from tests.transforms.generation.mock import KEY, answer, listening

ASKED = {"name": "paid", "inputs": ["orders"], "prompt": "Orders that were paid"}


@pytest.mark.parametrize("key", ["endpoint", "model", "api_key"])
def test_a_request_cannot_choose_the_endpoint(api, key):
    assert key in str(api.post("/transforms/generate", ASKED | {key: "other"}, 422))


def test_a_server_without_an_endpoint_says_so(api):
    assert api.post("/transforms/generate", ASKED, 409)["error"]["place"] == "WEIR_LLM_URL"
    assert api.post("/transforms/generate", ASKED | {"dry_run": True})["withheld"] == ["orders.email"]


@pytest.mark.slow
def test_a_draft_is_generated_and_accepted(published_shop, tmp_path):
    shop = published_shop.copy(tmp_path / "shop")
    with listening() as model, Api(shop, WEIR_LLM_URL=model.url, WEIR_LLM_API_KEY=KEY) as api:
        model.will(answer(400, {"error": {"message": f"No model for {KEY}"}}))
        assert api.post("/transforms/generate", ASKED, 502)["error"]["cause"].endswith("No model for ***.")
        model.will("transformations: [python: a.py]")
        assert (
            "runs Python" in api.post("/transforms/generate", ASKED | {"repairs": 0}, 502)["error"]["cause"]
        )

        model.will("transformations: [filter: amount > 0]")
        draft = api.post("/transforms/generate", ASKED | {"send_rows": 3})
        assert (draft["rows_sent"], draft["trial"]["rows_accepted"]) == (3, 2)
        assert model.requests[0]["key"] == f"Bearer {KEY}"
        assert SECRET not in model.heard + str(draft)
        api.post("/transforms/generate", ASKED, 409)
        for route in ("hydrate", "promote", "trigger"):
            assert "accept" in api.post(f"/transforms/paid/{route}", status=409)["error"]["fix"]

        api.post("/transforms/paid/accept", {"by": "ana", "digest": "stale"}, 409)
        api.post("/transforms/other/accept", {"by": "ana", "digest": draft["digest"]}, 404)
        accepted = api.post("/transforms/paid/accept", {"by": "ana", "digest": draft["digest"]})
        assert (accepted["hydration"], accepted["spec"]["acceptance"]["by"]) == ("hydrated", "ana")
    assert not any(KEY.encode() in path.read_bytes() for path in shop.root.rglob("*") if path.is_file())
