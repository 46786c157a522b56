"""Sending one request: adapting to what the endpoint refuses, and waiting when it is busy."""

import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any

import openai
from django.utils import timezone

from frameworks.judges import prompts
from frameworks.judges.endpoints import Endpoint
from frameworks.judges.errors import EndpointError, error_in
from frameworks.judges.reply_parsing import Failure, Outcome, read
from frameworks.judges.truncation import TruncationCheck
from frameworks.models import Dimension, Judge
from frameworks.refusal import Refusal

BACKOFF = (1, 2, 4)  # seconds before each further try, after a time-out or a server's error
_TIMED_OUT, _UNREACHED = 1000, 1001  # in place of a status, and like a 5xx tried again
_MOST_WAITS = 8
_LONGEST_WAIT = 300
_LONGEST_RAW = 200_000
_TOKENS_IN_A_CHECK = 16  # Its reply is not read.
# The client would also send OpenAI's account headers, from the environment, to any endpoint.
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


class _Unanswered(Exception):
    """The request timed out, or had a server's error, on every try. Or else the run stopped."""

    def __init__(self, outcome: Outcome | None) -> None:
        self.outcome = outcome


class ModelClient:
    """Sends a judge's prompts. A run's threads share it, and it touches no database."""

    def __init__(self, judge: Judge, endpoint: Endpoint) -> None:
        self.refused = frozenset(judge.refused)
        self.stopping = Event()
        self.resume_at = 0.0  # by the monotonic clock: one 429 holds back every thread
        self._judge, self._endpoint, self._key = judge, endpoint, endpoint.key()
        self._truncation = TruncationCheck()
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=0,  # The openai library would retry even when the quota is used up.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [self._strip_headers], "response": [self._limit_time]},
            ),
        )

    def close(self) -> None:
        self.stopping.set()  # A request that is still under way must not be tried again.
        self._client.close()

    def ask(self, prompt: str, dimension: Dimension) -> Outcome | None:
        """Send a prompt and return its outcome, or None if the run stopped first.

        It raises a Refusal when no other request could succeed either.
        """
        try:
            outcome, refused = self._send(prompt, dimension, self._judge.max_tokens)
            self.refused |= refused
            if self._endpoint.check_truncation and self._truncation.is_truncated(
                prompt, outcome, lambda longer: self._count_tokens(longer, dimension)
            ):
                outcome.failure, outcome.value = Failure.TRUNCATED, None
                outcome.reason = (
                    "The model's context is too small, so it read only a part of the prompt "
                    f"({outcome.tokens_read:,} tokens). For Ollama, raise OLLAMA_CONTEXT_LENGTH "
                    "and restart it. Or make a variant with fewer examples."
                )
        except _Unanswered as unanswered:
            return unanswered.outcome
        return outcome

    def _count_tokens(self, prompt: str, dimension: Dimension) -> int | None:
        return self._send(prompt, dimension, _TOKENS_IN_A_CHECK)[0].tokens_read

    def _send(self, prompt: str, dimension: Dimension, room: int) -> tuple[Outcome, frozenset[str]]:
        """Return the outcome, and the parameters that had to be left out to get a completion."""
        refused, errors, waits = self.refused, 0, 0
        while self._wait():
            sent = self._parameters(dimension, refused, room)
            status, raw, headers = self._post(prompt, sent)
            if (error := error_in(status, raw)) is None:
                outcome = read(raw, dimension)
                outcome.sent, outcome.raw = sent, raw[:_LONGEST_RAW]
                return outcome, refused
            if error.status == 429 or error.is_out_of_quota:
                self._pause_requests(error, headers, waits := waits + 1)
            elif name := error.refused_parameter(sent):
                refused |= {name}
            elif error.is_temporary and errors < len(BACKOFF):
                self.stopping.wait(BACKOFF[errors])
                errors += 1
            else:
                outcome = self._failure(error)
                outcome.sent, outcome.raw = sent, raw[:_LONGEST_RAW]
                if error.is_temporary:
                    raise _Unanswered(outcome)
                return outcome, frozenset()
        raise _Unanswered(None)

    def _post(self, prompt: str, sent: dict[str, Any]) -> tuple[int, str, Any]:
        """Return the status, body and headers. With no answer, the status is one of our own."""
        response: Any
        try:
            response = self._client.chat.completions.with_raw_response.create(
                messages=[{"role": "user", "content": prompt}], **sent
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIError as error:
            return _TIMED_OUT if isinstance(error, openai.APITimeoutError) else _UNREACHED, "", {}
        return response.status_code, self._without_key(response.text), response.headers

    def _parameters(
        self, dimension: Dimension, refused: frozenset[str], room: int
    ) -> dict[str, Any]:
        judge = self._judge
        sent: dict[str, Any] = {"model": judge.model}
        if "temperature" not in refused:
            sent["temperature"] = judge.temperature
        if "max_tokens" not in refused:
            sent["max_tokens"] = room
        elif "max_completion_tokens" not in refused:
            sent["max_completion_tokens"] = room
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

    def _pause_requests(self, error: EndpointError, headers: Any, waits: int) -> None:
        name = self._endpoint.name
        if error.is_out_of_quota:
            raise Refusal(f"The quota at {name} is used up. Add credit there, and run it again.")
        seconds = _retry_after(headers)
        seconds = min(BACKOFF[0] * 2**waits, 60) if seconds is None else seconds
        if waits > _MOST_WAITS or seconds > _LONGEST_WAIT:
            raise Refusal(f"{name} takes no more requests for now: {error.message}")
        self.resume_at = max(self.resume_at, time.monotonic() + seconds)

    def _failure(self, error: EndpointError) -> Outcome:
        name, url, status = self._endpoint.name, self._endpoint.base_url, error.status
        if status == _TIMED_OUT:
            return Outcome(Failure.ERROR, f"No answer within {self._endpoint.timeout:g} seconds.")
        if status == _UNREACHED:
            raise Refusal(f"{name} cannot be reached at {url}. Is it running?")
        if error.is_filter:
            return Outcome(Failure.REFUSAL, f"The endpoint's filter stopped it: {error.message}")
        if error.is_bad_key:  # Its message can quote a part of the key.
            variable = self._endpoint.api_key_env
            hint = f"Check the key in {variable}." if variable else "It may need an api_key_env."
            raise Refusal(f"{name} refused access ({status}). {hint}")
        if status < 400:
            raise Refusal(f"{name} redirects elsewhere. Put the final address in its base_url.")
        if status in (402, 404, 405):
            raise Refusal(
                f"{name} answered {status}: {error.message.rstrip('.')}. "
                "Check its base_url, the model's name and your credit."
            )
        return Outcome(Failure.ERROR, f"The endpoint answered {status}: {error.message}")

    def _without_key(self, text: str) -> str:
        """Mask the API key, unless it is a short placeholder, which could match a rating."""
        escaped = (
            rf"(\\?{re.escape(c)}|\\u{ord(c):04x})" for c in self._key
        )  # as JSON may write it
        return re.sub("".join(escaped), "[key]", text, flags=re.I) if len(self._key) >= 8 else text

    def _strip_headers(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS - {"x-stainless-raw-response"}:
            del request.headers[name]
        request.headers["Authorization"] = f"Bearer {self._key or 'none'}"

    def _limit_time(self, response: Any) -> None:
        """Limit the whole response's time, as the client's own limit restarts with every byte."""
        chunks, deadline = response.iter_bytes, time.monotonic() + self._endpoint.timeout

        def until_deadline(*size: int) -> Iterator[bytes]:
            for chunk in chunks(*size):
                if time.monotonic() > deadline:
                    raise openai.APITimeoutError(response.request)
                yield chunk

        response.iter_bytes = until_deadline


def _retry_after(headers: Any) -> float | None:
    given = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return float(given)
    try:
        return max((parsedate_to_datetime(given) - timezone.now()).total_seconds(), 0)
    except (TypeError, ValueError):
        return None
