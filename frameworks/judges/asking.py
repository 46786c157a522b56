"""Sending one request: adapting to what the endpoint refuses, and waiting when it is busy."""

import re
import time
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any

import openai
from django.utils import timezone

from frameworks.judges import prompts
from frameworks.judges.endpoints import Endpoint
from frameworks.judges.reading import Failure, Outcome, read
from frameworks.models import Dimension, Judge
from frameworks.refusal import Refusal

BACKOFF = (1, 2, 4)  # seconds before each further try, after a time-out or a server's error
_MOST_WAITS = 8
_LONGEST_WAIT = 300
_LONGEST_RAW = 200_000
# The client would also send OpenAI's account headers, from the environment, to any endpoint.
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
# These errors name a parameter, but are about its value or this one request.
_NO_REFUSAL = re.compile(
    r"context.(length|size|window)|too (long|large)|(less|greater) than|range|between|exceed"
    r"|at most|validate.failed|does not match|failed to generate",
    re.IGNORECASE,
)
# What an error must mention for each parameter to be given up, in the order that they are tried.
_MENTIONS = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "json_schema": "schema|response.format|structured.output",
    "json_object": "json|response.format",
}


class Asker:
    """Shared by a run's threads. It touches no database."""

    def __init__(self, judge: Judge, endpoint: Endpoint) -> None:
        self.refused = frozenset(judge.refused)
        self.stopping = Event()
        self.resume_at = 0.0  # by the monotonic clock: one 429 holds back every thread
        self._judge, self._endpoint, self._key = judge, endpoint, endpoint.key()
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=0,  # Its own would also retry an empty quota.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, event_hooks={"request": [self._own_headers]}
            ),
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, prompt: str, dimension: Dimension) -> Outcome | None:
        """None if the run stopped first. Raises a Refusal when no other request could succeed."""
        refused, errors, waits = self.refused, 0, 0
        while self._wait():
            sent = self._parameters(dimension, refused)
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    messages=[{"role": "user", "content": prompt}], **sent
                )
            except openai.RateLimitError as error:
                self._hold_back(error, waits := waits + 1)
                continue
            except openai.APIError as error:
                if name := _blamed(error, sent):
                    refused |= {name}
                    continue
                if _may_pass(error) and errors < len(BACKOFF):
                    self.stopping.wait(BACKOFF[errors])
                    errors += 1
                    continue
                outcome = self._failure(error)
            else:
                self.refused |= refused
                outcome = read(self._without_key(response.text), dimension)
            outcome.sent, outcome.raw = sent, outcome.raw[:_LONGEST_RAW]
            return outcome
        return None

    def _parameters(self, dimension: Dimension, refused: frozenset[str]) -> dict[str, Any]:
        judge = self._judge
        sent: dict[str, Any] = {"model": judge.model}
        if "temperature" not in refused:
            sent["temperature"] = judge.temperature
        if "max_tokens" not in refused:
            sent["max_tokens"] = judge.max_tokens
        elif "max_completion_tokens" not in refused:
            sent["max_completion_tokens"] = judge.max_tokens
        if "json_schema" not in refused:
            schema = {"name": "rating", "strict": True, "schema": prompts.schema(dimension)}
            sent["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in refused:
            sent["response_format"] = {"type": "json_object"}
        return sent

    def _wait(self) -> bool:
        while not self.stopping.is_set() and (left := self.resume_at - time.monotonic()) > 0:
            self.stopping.wait(left)
        return not self.stopping.is_set()

    def _hold_back(self, error: openai.RateLimitError, waits: int) -> None:
        name = self._endpoint.name
        if "insufficient_quota" in (error.code, error.type):
            raise Refusal(f"The quota at {name} is used up. Add credit there, and run it again.")
        seconds = _retry_after(error.response.headers)
        seconds = min(BACKOFF[0] * 2**waits, 60) if seconds is None else seconds
        if waits > _MOST_WAITS or seconds > _LONGEST_WAIT:
            raise Refusal(f"{name} takes no more requests for now: {self._said(error)}")
        self.resume_at = max(self.resume_at, time.monotonic() + seconds)

    def _failure(self, error: openai.APIError) -> Outcome:
        name, url = self._endpoint.name, self._endpoint.base_url
        if isinstance(error, openai.APITimeoutError):
            return Outcome(Failure.ERROR, f"No answer within {self._endpoint.timeout:g} seconds.")
        if not isinstance(error, openai.APIStatusError):
            raise Refusal(f"{name} cannot be reached at {url}. Is it running?")
        status = error.status_code
        if status in (401, 403):  # Their bodies can quote a part of the key.
            variable = self._endpoint.api_key_env
            hint = f"Check the key in {variable}." if variable else "It may need an api_key_env."
            raise Refusal(f"{name} refused access ({status}). {hint}")
        if status < 400:
            raise Refusal(f"{name} redirects elsewhere. Put the final address in its base_url.")
        if status in (402, 404, 405):
            raise Refusal(
                f"{name} answered {status}: {self._said(error)} "
                "Check its base_url, the model's name and your credit."
            )
        failure = Failure.REFUSAL if error.code == "content_filter" else Failure.ERROR
        raw = self._without_key(error.response.text)
        return Outcome(failure, f"The endpoint answered {status}: {self._said(error)}", raw=raw)

    def _said(self, error: openai.APIStatusError) -> str:
        message = error.body.get("message") if isinstance(error.body, dict) else None
        return " ".join(self._without_key(str(message or error.response.text)).split())[:300]

    def _without_key(self, text: str) -> str:
        """A key of a few characters is a placeholder, and could match a rating."""
        escaped = (
            rf"(\\?{re.escape(c)}|\\u{ord(c):04x})" for c in self._key
        )  # as JSON may write it
        return re.sub("".join(escaped), "[key]", text, flags=re.I) if len(self._key) >= 8 else text

    def _own_headers(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS - {"x-stainless-raw-response"}:
            del request.headers[name]
        request.headers["Authorization"] = f"Bearer {self._key or 'none'}"


def _blamed(error: openai.APIError, sent: dict[str, Any]) -> str | None:
    """The parameter that the endpoint refused, if that is what it says."""
    if not isinstance(error, openai.APIStatusError) or error.status_code not in (400, 422, 501):
        return None
    in_use = {*sent, sent.get("response_format", {}).get("type")}
    said = error.param or error.response.text
    blamed = (n for n, words in _MENTIONS.items() if n in in_use and re.search(words, said, re.I))
    return None if _NO_REFUSAL.search(error.response.text) else next(blamed, None)


def _may_pass(error: openai.APIError) -> bool:
    status = getattr(error, "status_code", 500)
    return status >= 500 or status in (408, 409)


def _retry_after(headers: Any) -> float | None:
    given = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return float(given)
    try:
        return max((parsedate_to_datetime(given) - timezone.now()).total_seconds(), 0)
    except (TypeError, ValueError):
        return None
