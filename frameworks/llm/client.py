"""Sending one request: adapting to what the endpoint refuses, and waiting when it is busy."""

import math
import re
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from threading import Event, Timer, current_thread
from typing import Any

import httpx2
from django.utils import timezone

from frameworks.llm import destinations
from frameworks.llm.completions import Failure, Outcome, assembled, read
from frameworks.llm.endpoints import Endpoint
from frameworks.llm.errors import EndpointError, error_in, filtered_for
from frameworks.models import Study
from frameworks.refusal import Refusal

# Takes the names of the parameters that the endpoint refuses, and returns the parameters to send.
Parameters = Callable[[frozenset[str]], dict[str, Any]]
OnText = Callable[[str], None]

BACKOFF = (1, 2, 4)  # seconds before each further try, after a time-out or a server's error
# Made-up statuses for a request that got no response. Like a 5xx, they lead to another try.
_TIMED_OUT, _UNREACHED = 1000, 1001
_LONGEST_RAW = 200_000  # characters of a response's body that are kept
_LONGEST_PAUSE = 300  # seconds
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "Attune"}
# Each of a run's requests at once keeps its connection for the next.
_CONNECTIONS = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
_ssl_context = cache(httpx2.create_ssl_context)  # Making a context takes 25 ms.


class Unanswered(Exception):
    """Every try ended in a time-out or a server's error, or the client was stopped.

    `outcome` is the last failure, or None if the client was stopped.
    """

    def __init__(self, outcome: Outcome | None) -> None:
        self.outcome = outcome


def usual_parameters(
    model: str, temperature: float | None, room: int, refused: frozenset[str]
) -> dict[str, Any]:
    """Return the parameters of a request for up to `room` tokens, without the `refused` ones."""
    sent: dict[str, Any] = {"model": model}
    if temperature is not None and "temperature" not in refused:
        sent["temperature"] = temperature
    if "max_tokens" not in refused:
        sent["max_tokens"] = room
    elif "max_completion_tokens" not in refused:
        sent["max_completion_tokens"] = room
    return sent


class _TimeLimit:
    """Ends a request when its total time is up.

    The HTTP client's own timeout cannot do this, because it restarts with every byte received.
    """

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._timer: Timer | None = None

    @property
    def left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    @property
    def is_over(self) -> bool:
        return self.left < 0.02  # On Windows, a timer can end a tick of 16 ms early.

    def watch(self, connection: socket.socket) -> None:
        """Have this connection closed if a response is still arriving at the time limit."""
        self._timer = Timer(self.left, self._hang_up, [connection])
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _hang_up(self, connection: socket.socket) -> None:
        # Call the plain socket's method. `SSLSocket.shutdown` would also switch TLS off while
        # another thread is still reading.
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class ModelClient:
    """Sends a study's text to one endpoint. No text leaves Attune for a model in any other way.

    Threads may share a client. Only the thread that made it uses the database, to read the study's
    limit before each of its requests. While other threads send, call `check_limit` regularly.
    """

    # How often one request is tried again after an error, and after a 429 (too many requests).
    most_retries, most_waits = len(BACKOFF), 8
    # The route under the endpoint's `base_url`, and the entry of the request that holds the text.
    route, text_entry = "chat/completions", "messages"

    def __init__(
        self, study: Study, endpoint: Endpoint, refused: Iterable[str] = (), is_chat: bool = False
    ) -> None:
        """Make a client, or refuse if the study's text may not go to this endpoint.

        A chat sends only its own person's words, so other participants' consents do not bind it.
        """
        if is_chat:
            destinations.require_within_limit(study, endpoint.name)
        else:
            destinations.require_allowed(study, endpoint)
        self.study, self._own_thread, self._why_forbidden = study, current_thread(), ""
        self.refused = frozenset(refused)
        self.stopping = Event()
        # Both are times on the monotonic clock. After a 429, every thread waits until `resume_at`.
        # No request, further try or pause may go on past `deadline`.
        self.resume_at, self.deadline = 0.0, math.inf
        self.endpoint, self._key = endpoint, endpoint.key()
        self._url = httpx2.URL(f"{endpoint.base_url.rstrip('/')}/{self.route}")
        self._headers = _HEADERS | endpoint.key_headers()
        as_in_json = (rf"(\\?{re.escape(c)}|\\u{ord(c):04x})" for c in self._key)
        self._key_pattern = re.compile("".join(as_in_json), re.IGNORECASE)
        self._client = httpx2.Client(verify=_ssl_context(), limits=_CONNECTIONS)

    def close(self) -> None:
        self.stopping.set()  # A request that is still under way must not be tried again.
        self._client.close()

    def check_limit(self) -> None:
        """Read the study's limit again. If it now leaves the endpoint out, `send` refuses."""
        try:
            destinations.require_within_limit(self.study, self.endpoint.name)
        except Refusal as refusal:
            self._why_forbidden = str(refusal)
            raise

    def send(
        self, messages: list[Any], parameters: Parameters, on_text: OnText | None = None
    ) -> tuple[Outcome, frozenset[str]]:
        """Return the outcome, and the parameters that had to be left out to get a completion.

        With `on_text` the reply is streamed, and `on_text` is called with the text so far. A fault
        that every request would meet, such as a bad key, raises a Refusal.
        """
        refused, errors, waits = self.refused, 0, 0
        while self._wait():
            if current_thread() is self._own_thread:
                self.check_limit()
            if self._why_forbidden:
                raise Refusal(self._why_forbidden)
            sent = parameters(refused)
            status, raw, headers = self._post(messages, sent, on_text)
            if (error := error_in(status, raw)) is None:
                outcome = self._read(raw)
                outcome.sent, outcome.raw = sent, raw[:_LONGEST_RAW]
                return outcome, refused
            if error.status == 429 or error.is_out_of_quota:
                self._pause_requests(error, headers, waits := waits + 1)
            elif name := error.refused_parameter(sent):
                refused |= {name}
            elif error.is_temporary and self._may_try_again(errors):
                self.stopping.wait(BACKOFF[errors])
                errors += 1
            else:
                outcome = self._failure(error)
                outcome.sent, outcome.raw = sent, raw[:_LONGEST_RAW]
                if error.is_temporary:
                    raise Unanswered(outcome)
                return outcome, frozenset()
        raise Unanswered(None)

    def _may_try_again(self, errors: int) -> bool:
        return errors < len(BACKOFF[: self.most_retries]) and BACKOFF[errors] < self._seconds_left

    @property
    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _post(
        self, messages: Any, sent: dict[str, Any], on_text: OnText | None
    ) -> tuple[int, str, Any]:
        """Send one request, and return the response's status, body and headers.

        If no response comes, the status is `_TIMED_OUT` or `_UNREACHED`.
        """
        limit = _TimeLimit(min(self.endpoint.timeout, self._seconds_left))
        # A request that is made apart from the client carries no cookie, and only these headers.
        request = httpx2.Request(
            "POST",
            self._url,
            headers=self._headers,
            json={self.text_entry: messages, **sent} | ({"stream": True} if on_text else {}),
            extensions={"timeout": httpx2.Timeout(limit.left).as_dict()},
        )
        try:
            with closing(self._client.send(request, stream=True)) as response, closing(limit):
                limit.watch(response.extensions["network_stream"].get_extra_info("socket"))
                text = self._body_of(response, on_text)
        except (httpx2.RequestError, OSError) as error:
            is_late = limit.is_over or isinstance(error, httpx2.TimeoutException)
            return _TIMED_OUT if is_late else _UNREACHED, "", {}
        if limit.is_over:
            return _TIMED_OUT, "", {}
        return response.status_code, self._without_key(text), response.headers

    def _body_of(self, response: httpx2.Response, on_text: OnText | None) -> str:
        if on_text is None or not response.is_success:
            response.read()
            return response.text
        chunks = self._until_broken(response.iter_bytes())
        return assembled(chunks, lambda part: on_text(self._without_key(part)))

    def _read(self, raw: str) -> Outcome:
        return read(raw)

    def _until_broken(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield chunks until the stream breaks. `assembled` notices the missing last event."""
        with suppress(httpx2.HTTPError):
            for chunk in chunks:
                if self.stopping.is_set():
                    return
                yield chunk

    def _wait(self) -> bool:
        """Wait out any pause that the endpoint asked for. Return False if the client is stopped."""
        while not self.stopping.is_set() and (left := self.resume_at - time.monotonic()) > 0:
            self.stopping.wait(left)
        return not self.stopping.is_set()

    def _pause_requests(self, error: EndpointError, headers: Any, waits: int) -> None:
        """Hold back all requests after a 429, or refuse if waiting would not help soon."""
        name = self.endpoint.name
        if error.is_out_of_quota:
            raise Refusal(f"The quota at {name} is used up, and it says: {error.message}")
        seconds = _retry_after(headers)
        seconds = min(BACKOFF[0] * 2**waits, 60) if seconds is None else seconds
        if waits > self.most_waits or seconds > min(_LONGEST_PAUSE, self._seconds_left):
            raise Refusal(f"{name} takes no more requests for now: {error.message}")
        self.resume_at = max(self.resume_at, time.monotonic() + seconds)

    def _failure(self, error: EndpointError) -> Outcome:
        """Describe one request's failure, or refuse if every request would fail in this way."""
        name, url, status = self.endpoint.name, self.endpoint.base_url, error.status
        if status == _TIMED_OUT:
            return Outcome(Failure.ERROR, f"No answer within {self.endpoint.timeout:g} seconds.")
        if status == _UNREACHED:
            raise Refusal(f"{name} cannot be reached at {url}. Is it running?")
        if error.is_filter:
            why = f" ({found})" if (found := filtered_for(error.fields)) else ""
            reason = f"The endpoint's filter stopped it{why}: {error.message}"
            return Outcome(Failure.REFUSAL, reason)
        if error.is_bad_key:
            variable = self.endpoint.api_key_env
            hint = f"Check the key in {variable}." if variable else "It may need an api_key_env."
            # A 403 has many causes, such as a firewall, so its message helps. The message of a 400
            # or 401 is left out, because it can quote a part of the key.
            said = f" It says: {error.message}" if status == 403 else ""
            raise Refusal(f"{name} refused access ({status}). {hint}{said}")
        if status < 400:
            raise Refusal(f"{name} redirects elsewhere. Put the final address in its base_url.")
        if status in (402, 404, 405):
            raise Refusal(
                f"{name} answered {status}: {error.message.rstrip('.')}. "
                "Check its base_url, the model's name and your credit."
            )
        return Outcome(Failure.ERROR, f"The endpoint answered {status}: {error.message}")

    def _without_key(self, text: str) -> str:
        """Mask the API key in `text`.

        A very short key, such as the placeholder “1”, is not masked: the same text could be a
        rating.
        """
        return self._key_pattern.sub("[key]", text) if len(self._key) >= 8 else text


def _retry_after(headers: Any) -> float | None:
    """Return the seconds to wait by the Retry-After header, which holds a number or a date."""
    given = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return float(given)
    try:
        return max((parsedate_to_datetime(given) - timezone.now()).total_seconds(), 0)
    except (TypeError, ValueError):
        return None
