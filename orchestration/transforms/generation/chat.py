"""Asks an OpenAI-compatible endpoint for one chat completion, and words each way in which that fails."""

import http.client
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from orchestration.errors import BuildError
from orchestration.transforms.generation.endpoint import MODEL, OPTIONS, URL, Endpoint, without_query
from orchestration.transforms.generation.transport import MAX_BYTES, Response, TooLargeError, post

Messages = list[dict[str, str]]

RETRIES = 3
LONGEST_WAIT_SECONDS = 60
_TEMPORARY = {408, 429, 500, 502, 503, 504, 529}
_ADDRESS = f"Check the address in {URL}. It usually ends in /v1."


class ModelError(BuildError):
    """The endpoint gave no reply that can be used."""


@dataclass(frozen=True)
class Completion:
    text: str
    model: str | None


@dataclass(frozen=True)
class Chat:
    endpoint: Endpoint
    timeout_seconds: float
    """For each request, from its start to the last byte of its answer."""
    progress: Callable[[str], None]

    def complete(self, messages: Messages) -> Completion:
        """Ask again after a rate limit or a server's passing fault, but not after a time-out."""
        response = self._post(messages)
        for retry in range(RETRIES):
            if response.status not in _TEMPORARY:
                break
            if (seconds := _retry_after(response, 2**retry)) > LONGEST_WAIT_SECONDS:
                cause = f"{self._answered(response)} It asks weir to wait {seconds:,.0f} seconds."
                raise self._error(cause, "Try again then.")
            self.progress(f"The endpoint answered {response.status}. Trying again in {seconds:.0f} s")
            time.sleep(seconds)
            response = self._post(messages)
        if response.status != 200:
            raise self._refusal(response)
        return self._completion(response.body)

    def _post(self, messages: Messages) -> Response:
        endpoint = self.endpoint
        body = (
            endpoint.options | {"messages": messages} | ({"model": endpoint.model} if endpoint.model else {})
        )
        headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "weir"}
        headers |= {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        try:
            return post(endpoint.url, json.dumps(body).encode(), headers, self.timeout_seconds)
        except TooLargeError:
            cause = f"The reply is larger than {MAX_BYTES:,} bytes."
            fix = f'Limit it in {OPTIONS}, as {{"max_tokens": 2000}}.'
        except (http.client.IncompleteRead, ConnectionResetError):
            cause, fix = "The connection closed before the reply was complete.", "Try again."
        except http.client.HTTPException:
            cause, fix = "The answer is not HTTP.", _ADDRESS
        except (OSError, UnicodeError) as error:
            reason = error.reason if isinstance(error, OSError) and hasattr(error, "reason") else error
            if isinstance(reason, TimeoutError):
                cause = f"The request timed out after {self.timeout_seconds:g} seconds."
                fix = "Raise --timeout, or use a faster model."
            else:
                cause = f"The endpoint could not be reached: {self._quoted(reason)}."
                fix = f"Check that the server is running, and the address in {URL}."
        raise self._error(cause, fix)

    def _refusal(self, response: Response) -> ModelError:
        status, variable = response.status, self.endpoint.key_variable
        if status in (401, 403):
            # Such an answer often quotes a part of the key, so it is left out.
            what = "refused the key" if self.endpoint.key else "asks for a key"
            return self._error(f"The endpoint {what} (HTTP {status}).", f"Set {variable} to a valid one.")
        if 300 <= status < 400:
            elsewhere = self._quoted(without_query(response.headers.get("Location", "another address")))
            cause = f"The endpoint redirects to {elsewhere}, and weir follows no redirect."
            return self._error(cause, f"If you trust that address, put it in {URL}.")
        if status in _TEMPORARY:
            return self._error(
                f"{self._answered(response)} weir tried {RETRIES + 1} times.", "Try again later."
            )
        fix = f"Check {URL}, which usually ends in /v1, {MODEL} and {OPTIONS}."
        return self._error(self._answered(response), fix)

    def _answered(self, response: Response) -> str:
        start = (
            "The endpoint limits the rate of requests" if response.status == 429 else "The endpoint failed"
        )
        said = self._said(_document(response.body))
        return f"{start} (HTTP {response.status})" + (f": {said}." if said else ".")

    def _said(self, document: Any) -> str:
        """Find the message of an error, in the shapes that OpenAI, Ollama and vLLM give it."""
        for key in ("error", "message", "detail") if isinstance(document, dict) else ():
            if found := document.get(key):
                return self._quoted(found) if isinstance(found, str) else self._said(found)
        return ""

    def _completion(self, body: bytes) -> Completion:
        document = _document(body)
        try:
            choice = document["choices"][0]
            content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        except (TypeError, LookupError, AttributeError):
            said = self._said(document)
            what = "not JSON" if document is None else "not a chat completion" + (f": {said}" if said else "")
            raise self._error(f"The answer is {what}.", _ADDRESS) from None
        if choice.get("finish_reason") == "length":
            # The start of a spec may be a valid spec that lacks its last steps.
            raise self._error(
                "The reply was truncated at the model's limit of tokens, so it is not used.",
                f"Raise the server's context size, or `max_tokens` in {OPTIONS}.",
            )
        if refusal or choice.get("finish_reason") == "content_filter":
            reason = f": {self._quoted(refusal)}" if refusal else ""
            raise self._error(f"The model declined to answer{reason}.", "Reword the prompt.")
        model = document.get("model")
        return Completion(
            self.endpoint.without_key(text), self._quoted(model) if model else self.endpoint.model
        )

    def _quoted(self, said: object) -> str:
        """Make what the other side said fit for a message: one short line, without the key."""
        line = " ".join(self.endpoint.without_key(str(said)).split())
        return "".join(filter(str.isprintable, line))[:300].rstrip(".")

    def _error(self, cause: str, fix: str) -> ModelError:
        return ModelError(self.endpoint.without_key(cause), place=self.endpoint, fix=fix)


def _document(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _retry_after(response: Response, default: float) -> float:
    try:
        return Retry(retry_after_max=10**9).parse_retry_after(response.headers.get("Retry-After", ""))
    except (InvalidHeader, ValueError, OverflowError):
        return default
