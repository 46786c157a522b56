"""An OpenAI-compatible endpoint on loopback, whose behaviour a test sets."""

import json
import random
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Event, Lock, Thread
from types import SimpleNamespace


def completion(content, finish="stop", **message):
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, {"model": "m-2026", "choices": [choice], "usage": usage}, {}


def streamed(*pieces, finish="stop", usage=True):
    """Stream these texts. A function among the pieces is called when the stream reaches it."""

    def event(**body):
        return f"data: {json.dumps({'model': 'm-2026'} | body, ensure_ascii=False)}\n\n".encode()

    def events():
        for piece in pieces:
            if callable(piece):
                piece()
            else:
                yield (
                    piece
                    if isinstance(piece, bytes)
                    else event(choices=[{"delta": {"content": piece}}])
                )
        if finish:
            yield event(choices=[{"delta": {}, "finish_reason": finish}])
            if usage:
                yield event(choices=[], usage={"prompt_tokens": 100, "completion_tokens": 7})
            yield b"data: [DONE]\n\n"

    return 200, events(), {}


def answer(rating):
    return completion(json.dumps({"reason": "Because.", "rating": rating}))


def answers(**ratings):
    """Answer a joint request: `answers(behaviour="advice", depth=None, topics=["work"])`."""
    each = {key: {"reason": "Because.", "rating": rating} for key, rating in ratings.items()}
    return completion(json.dumps(each))


def coding(choose):
    """Make a `behave` that answers each of a judge's questions with `choose(question)`.

    The question has the dimension's `key`, its `options` (keys or points), `is_several`, the rated
    `turn` (0 for the whole), and the `turns` shown, each a dict with `turn`, `speaker` and `text`.
    Its `text` is that of the last turn shown. For a judge of one question a request, `key` is None.
    """

    def behave(request):
        asked = request.body["response_format"]["json_schema"]["schema"]["properties"]
        shown = re.findall(r"(?s)<conversation>\n(.*?)\n</conversation>", request.prompt)[-1]
        turns = [json.loads(line) for line in shown.split("\n")]
        turn = int((re.findall(r"Rate turn (\d+) alone", request.prompt) or [0])[-1])

        def rating(key, schema):
            valid = schema.get("anyOf", [schema])[0]
            options, is_several = valid.get("items", valid)["enum"], "items" in valid
            about = {"key": key, "options": options, "is_several": is_several, "turn": turn}
            return choose(SimpleNamespace(**about, turns=turns, text=turns[-1]["text"]))

        if asked.get("reason") == {"type": "string"}:
            return answer(rating(None, asked["rating"]))
        return answers(
            **{key: rating(key, one["properties"]["rating"]) for key, one in asked.items()}
        )

    return behave


def first_option(question):
    """A `choose` for `coding` that always gives a valid answer."""
    return question.options[:1] if question.is_several else question.options[0]


def sides_in(prompt):
    """The texts of A and of B in the pair that is to be rated, without the opening they share."""
    blocks = (re.findall(rf"(?s)<{side}>\n(.*?)\n</{side}>", prompt)[-1] for side in "AB")
    return [" ".join(json.loads(line)["text"] for line in one.split("\n")) for one in blocks]


def preferring(word="", for_word=1.0, for_first=0.0, otherwise=None):
    """Make a `behave` that plays a biased judge of pairs. A prompt always gets the same answer.

    With the chance `for_first` it answers A unread. If not, then with the chance `for_word` it
    names the side that alone has `word`. If not, it answers `otherwise(a, b)`, given the two texts,
    or tosses a coin.
    """

    def behave(request):
        (a, b), draw = sides_in(request.prompt), random.Random(request.prompt)
        if draw.random() < for_first:
            return answer("A")
        if (word in a) != (word in b) and draw.random() < for_word:
            return answer("A" if word in a else "B")
        return answer(otherwise(a, b) if otherwise else draw.choice("AB"))

    return behave


def error(status, message="No.", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def azure_filter():
    """Azure's answer to a message about self-harm."""
    found = {
        "hate": {"filtered": False, "severity": "safe"},
        "self_harm": {"filtered": True, "severity": "medium"},
    }
    inner = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": found}
    return error(400, "It was filtered.", code="content_filter", param="prompt", innererror=inner)


def rated_number(request):
    """The number in the first turn of the conversation that is to be rated."""
    return int(re.findall(r'"seeker", "text": "Trouble (\d+)', request.prompt)[-1])


@contextmanager
def serving(home, **options):
    """Serve an endpoint, listed as `local` with these options in the endpoints.toml of `home`.

    Set the endpoint's `behave` to a function that takes a request and returns the status, body
    and headers of the response.
    """
    endpoint = SimpleNamespace(requests=[], behave=lambda request: answer(2), busy=0, busiest=0)
    lock = Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = body["messages"][-1]["content"] if "messages" in body else None
            request = SimpleNamespace(
                body=body, headers=self.headers, prompt=prompt, path=self.path
            )
            with lock:
                endpoint.requests.append(request)
                request.count = len(endpoint.requests)
                endpoint.busy += 1
                endpoint.busiest = max(endpoint.busiest, endpoint.busy)
            status, reply, headers = endpoint.behave(request)
            with lock:
                endpoint.busy -= 1
            if isinstance(reply, Iterator):
                self.send_in_pieces(reply)
                return
            content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                usual = {"Content-Type": "application/json", "Content-Length": len(content)}
                for name, value in (usual | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def send_in_pieces(self, pieces):
            with suppress(ConnectionError):
                self.send_response(200)
                self.end_headers()
                for piece in pieces:
                    self.wfile.write(piece)

        def log_message(self, *arguments):
            pass

    def configure(**options):
        lines = (
            f"{k} = {json.dumps(v)}" for k, v in ({"base_url": endpoint.url} | options).items()
        )
        (home / "endpoints.toml").write_text("\n".join(["[local]", *lines]))

    with _listening(Handler) as port:
        endpoint.url, endpoint.configure = f"http://127.0.0.1:{port}/v1", configure
        configure(**options)
        try:
            yield endpoint
        finally:
            (home / "endpoints.toml").unlink(missing_ok=True)


class _Server(ThreadingTCPServer):
    request_queue_size = 100
    daemon_threads = True


@contextmanager
def _listening(handler):
    """Serve on a free port. Unlike `serve_forever`, this does not poll, so it stops at once."""
    stopped = Event()

    def serve():
        while not stopped.is_set():
            server.handle_request()

    with _Server(("127.0.0.1", 0), handler) as server:
        thread = Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield server.server_address[1]
        finally:
            stopped.set()
            with socket.create_connection(server.server_address):  # This wakes the thread.
                thread.join()
