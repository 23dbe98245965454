"""The protocol, and each way in which an endpoint can fail."""

import email.utils
import time
import types

import pytest

from orchestration.errors import UsageError
from orchestration.transforms.generation import chat
from orchestration.transforms.generation.chat import Chat, ModelError
from orchestration.transforms.generation.endpoint import read_endpoint
from tests.transforms.generation.mock import KEY, answer, listening, says

MESSAGES = [{"role": "user", "content": "Grüß dich"}]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(chat, "time", types.SimpleNamespace(sleep=asked.append))
    return asked


def complete(timeout=30):
    return Chat(read_endpoint(), timeout, lambda _: None).complete(MESSAGES)


def failure(timeout=30):
    with pytest.raises(ModelError) as raised:
        complete(timeout)
    assert KEY[:10] not in str(raised.value)
    assert raised.value.place and raised.value.fix
    return raised.value.cause


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_request_has_the_model_the_key_and_the_options(model, monkeypatch, ending):
    monkeypatch.setenv("WEIR_LLM_URL", f" {model.url}{ending}?api-version=1\n")
    monkeypatch.setenv("WEIR_LLM_OPTIONS", '{"temperature": 0}')
    model.will(says([{"type": "text", "text": "a"}, {"type": "text", "text": f"b {KEY}"}]))
    assert complete() == chat.Completion("ab ***", "mock-1")
    body = {"temperature": 0, "messages": MESSAGES, "model": "small"}
    assert model.requests == [
        {"path": "/v1/chat/completions?api-version=1", "key": f"Bearer {KEY}", "body": body}
    ]
    assert f"{read_endpoint()}" == f"{model.url}/chat/completions"
    assert KEY not in repr(read_endpoint())


def test_openais_key_goes_only_to_openais_address(model, monkeypatch):
    monkeypatch.delenv("WEIR_LLM_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    model.will("a")
    complete()
    monkeypatch.delenv("WEIR_LLM_URL")
    complete()
    assert [request["key"] for request in model.requests] == [None, f"Bearer {KEY}"]
    assert not read_endpoint(model.url).key


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("URL", "", "No endpoint is configured"),
        ("URL", "localhost:8080", "not an http"),
        ("URL", "file:///v1", "not an http"),
        ("URL", "http://127.0.0.1:port", "not an http"),
        ("URL", "http://127.0.0.1/a b", "not an http"),
        ("URL", f"http://me:{KEY}@127.0.0.1", "password"),
        ("API_KEY", f"{KEY}\nmore", "has a space"),
        ("OPTIONS", "temperature=0", "not a JSON object"),
        ("OPTIONS", '{"stream": true}', "sets `stream` itself"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(model, monkeypatch, variable, value, cause):
    monkeypatch.setenv(f"WEIR_LLM_{variable}", value)
    with pytest.raises(UsageError, match=cause) as raised:
        read_endpoint()
    assert raised.value.place == f"WEIR_LLM_{variable}"
    assert KEY not in str(raised.value)


def test_it_waits_as_long_as_it_is_told_or_else_ever_longer(model, waits):
    model.will(answer(429, Retry_After=7), answer(503), answer(429, Retry_After="soon"), "done")
    assert complete().text == "done"
    assert waits == [7, 2, 4]


def test_a_long_wait_is_reported_and_not_waited(model, waits):
    model.will(answer(429, Retry_After=email.utils.formatdate(time.time() + 100_500, usegmt=True)))
    assert "wait 100," in failure()
    assert (len(model.requests), waits) == (1, [])


def test_retries_are_bounded(model):
    model.will(answer(429, {"error": {"message": "Slow down."}}))
    assert failure() == "The endpoint limits the rate of requests (HTTP 429): Slow down. weir tried 4 times."
    assert len(model.requests) == 4


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(model, status):
    with listening() as other:
        other.will("a")
        model.will(answer(status, Location=f"{other.url}?key={KEY}"))
        assert f"redirects to {other.url}," in failure()
        assert other.requests == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (answer(401, {"error": {"message": f"Bad key {KEY[:12]}***"}}), "refused the key (HTTP 401)"),
        (answer(400, {"error": {"message": f"{'x' * 285} {KEY}"}}), "(HTTP 400): xxx"),
        (answer(404, {"error": "no model\x1b[2J 'small'"}), "(HTTP 404): no model[2J 'small'."),
        (answer(404, b"<html>"), "(HTTP 404)."),
        (answer(body=b"<html>"), "not JSON"),
        (answer(body=b"\xff\xfe\xfd"), "not JSON"),
        (answer(body=b"[" * 200_000), "not JSON"),
        (answer(body={"error": {"message": "overloaded"}}), "not a chat completion: overloaded"),
        (answer(body={"choices": []}), "not a chat completion"),
        (answer(body={"choices": ["a"]}), "not a chat completion"),
        (answer(body=[1]), "not a chat completion"),
        (says(5), "not a chat completion"),
        (says("mappings: {a: b}", "length"), "truncated"),
        (says(None, refusal="No."), "declined to answer: No."),
        (says("a" * 1_100_000), "larger than 1,000,000 bytes"),
        (answer(body=b'{"choices"', Content_Length=99), "closed before the reply was complete"),
        (answer(body=b"9\r\nabc", Transfer_Encoding="chunked"), "closed before the reply was complete"),
        (lambda handler: None, "closed before the reply was complete"),
        (lambda handler: handler.wfile.write(b"hello\r\n"), "not HTTP"),
    ],
)
def test_a_bad_answer_is_one_clear_error(model, given, cause):
    model.will(given)
    assert cause in failure()
    assert len(model.requests) == 1


@pytest.mark.parametrize("start", [None, b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_the_time_limit_covers_silence_and_a_trickle(model, start):
    def trickle(handler):
        handler.wfile.write(start or b"")
        while not model.closing.wait(0.02):
            handler.wfile.write(b" " if start else b"")

    model.will(trickle)
    assert failure(0.2) == "The request timed out after 0.2 seconds."


def test_a_server_that_is_not_running_is_named(model):
    model.shutdown()
    model.server_close()
    assert "could not be reached" in failure()
