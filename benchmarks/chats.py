"""Fifty participants who each wait for a reply of 20 s: raters' saves, and the first words.

A stand-in endpoint is silent for 2 to 6 s, and then sends 20 words a second. Each participant sends
a message, follows the reply as their page does, and sends the next as soon as it has ended.
"""

import asyncio
import json
import random
import re
import statistics
from pathlib import Path
from time import perf_counter as now
from urllib.parse import urlencode

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.served import Served, free_port, signed_in
from benchmarks.trial import CONVERSATIONS, Trial
from benchmarks.visitors import FETCH, FORM, Connection

PARTICIPANTS, RATERS, WORDS_A_SECOND = sized(50, tiny=2), 10, 20
SECONDS, REPLY_SECONDS = sized((55, 20), tiny=(2, 1))
_CHAT = "/rate/talk/chats/1/"


class _ChatTrial(Trial):
    def set_up(self) -> None:
        self._endpoint_port = free_port()
        endpoint = f'[local]\nbase_url = "http://127.0.0.1:{self._endpoint_port}/v1"'
        (self.site.home / "endpoints.toml").write_text(endpoint)
        self.site.python("-m", __name__).wait()
        self._sessions = json.loads((self.site.home / "participants.json").read_text())
        self._first_sent: dict[str, float] = {}
        self.delays: list[float] = []

    async def _beside(self) -> None:
        async with await asyncio.start_server(self._reply, "127.0.0.1", self._endpoint_port):
            await asyncio.gather(*map(self._chat, range(PARTICIPANTS), self._sessions))

    async def _reply(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        body = await reader.readexactly(int(re.findall(r"content-length: (\d+)", head)[0]))
        message, ends = json.loads(body)["messages"][-1]["content"], now() + REPLY_SECONDS
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        await asyncio.sleep(random.Random(message).uniform(0.1, 0.3) * REPLY_SECONDS)
        self._first_sent[message] = now()
        while now() < ends:
            writer.write(b'data: {"choices": [{"delta": {"content": "word "}}]}\n\n')
            await asyncio.sleep(1 / WORDS_A_SECOND)
        writer.write(b'data: {"choices": [{"finish_reason": "stop"}]}\n\n')
        writer.write(b"data: [DONE]\n\n")
        writer.close()

    async def _chat(self, number: int, session: str) -> None:
        connection, position = Connection(self.site.port, session), 0
        await asyncio.sleep(number / 10)
        key = re.findall(r'name="key" value="(.*?)"', (await connection.ask(_CHAT)).text)[0]
        while self._goes_on(now()):
            position += 1
            message = f"Message {position} of {number}"
            form = urlencode({"key": key, "position": position, "message": message})
            await connection.ask(_CHAT, FETCH, FORM, body=form.encode())

            def note(chunk: bytes, message: str = message) -> None:
                if b"word" in chunk and message in self._first_sent:
                    self.delays.append(now() - self._first_sent.pop(message))

            connection.on_chunk = note
            await connection.ask(f"{_CHAT}{position}/events")
            await connection.ask(_CHAT, FETCH)


def run(scratch: Path) -> None:
    alone = Trial(Served(scratch / "no chats.home", RATERS, CONVERSATIONS), SECONDS)
    beside = _ChatTrial(Served(scratch / "chats.home", RATERS, CONVERSATIONS), SECONDS)
    beside.set_up()
    for name, trial in (("alone", alone), ("beside chats", beside)):
        with trial.site.running():
            print(f"  {name}: {trial.run()}", flush=True)
    medians = statistics.median(beside.saves), statistics.median(alone.saves)
    show_ratio("median of a save, beside chats / alone", *medians, most=2)
    show_ratio("95th percentile of a save, beside chats / alone", beside.p95, alone.p95, most=2)
    detail = f"median {statistics.median(beside.delays):.2f} s, of {len(beside.delays)} replies"
    show("longest wait from the endpoint's first words, in s", max(beside.delays), detail, most=0.5)
    unfinished = beside.site.query("SELECT 1 FROM frameworks_chatreply WHERE state <> 'done'")
    show("errors, lost saves and unfinished replies", beside.faults + len(unfinished), most=0)


def _set_up() -> None:
    import django

    django.setup()
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.utils import timezone

    from frameworks.llm import assistants
    from frameworks.models import Kind
    from frameworks.rating.chats import chatting
    from frameworks.studies import chat_settings
    from frameworks.studies.setup import create_study

    study = create_study("talk", "sense7")
    chat_settings.switch_on(study, with_usual_questions=False)
    assistants.save(study, "cedar", assistants.Recipe("local", "m", ""))
    study.assistants.update(thinks_unmarked=False)  # Otherwise a first reply is not streamed.
    users = [User.objects.create_user(f"p{n}") for n in range(PARTICIPANTS)]
    for user in users:
        rater = study.raters.create(
            name=user.username, kind=Kind.SELF, user=user, started_at=timezone.now()
        )
        rater.consents.create(hosts=[study.assistants.get().host])
        chatting.start(rater)
    (settings.ATTUNE_HOME / "participants.json").write_text(json.dumps(list(map(signed_in, users))))


if __name__ == "__main__":
    _set_up()
