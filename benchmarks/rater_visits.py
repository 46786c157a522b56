"""A visit to each page of a rater or participant, timed in this process, for `rater_pages`."""

import re
import time
from collections import defaultdict
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.test import Client

from benchmarks import rater_studies
from benchmarks.measuring import sized
from benchmarks.rater_studies import Size
from frameworks.models import Rater, Study
from frameworks.rating import queries
from frameworks.rating.questions import questions_on
from frameworks.studies import discussion

_USUAL = sized(Size(1100, 100, 3, 4, 30), tiny=Size(130, 12, 1, 2, 1))
_GROWN = sized(list(vars(_USUAL)), tiny=["turns"])
_VISITS = sized(3, tiny=1)
_FETCH = {"X-Requested-With": "fetch"}


class _Visitor:
    """A browser that notes the processor time of each request under a page's name."""

    def __init__(self, times: dict[str, list[float]], rater: Rater | None = None) -> None:
        self._times, self.client = times, Client()
        if rater and rater.user:
            self.client.force_login(rater.user)

    def visit(self, name: str, path: str, fields: Any = None, headers: Any = None) -> Any:
        start = time.process_time()
        if fields is None:
            response = self.client.get(path, headers=headers)
        else:
            form = "application/x-www-form-urlencoded"
            response = self.client.post(path, urlencode(fields), form, headers=headers)
        self._times[name].append(time.process_time() - start)
        assert response.status_code < 400, (name, response.status_code, response.text)
        return response

    def rate(self, name: str, rater: Rater) -> str:
        """Open the rater's next conversation, answer it and submit it. Return its address."""
        path: str = self.visit(f"{name}: resume", f"/rate/{rater.study.slug}/").url
        hidden = _hidden(self.visit(f"{name}: open", path))
        item = queries.numbered(rater, int(path.split("/")[-2])).conversation
        seen = [one.seen(False) for one in rater.study.dimensions]
        answers = {
            f"q-{one.key}": one.dimension.answers.options[0].key for one in questions_on(item, seen)
        }
        first = dict([min(answers.items())])
        self.visit(f"{name}: draft", path, hidden | first | {"action": "draft"}, _FETCH)
        self.visit(f"{name}: submit", path, hidden | answers | {"action": "submit"}, _FETCH)
        return path

    def join(self, study: Study, number: int) -> Rater:
        link = f"/crowd/{study.crowd_link.token}/?PROLIFIC_PID=new{number}"
        hidden = _hidden(self.visit("crowd link", link))
        self.visit("joining", link, hidden | {"agree": ""})
        return study.raters.get(participant__platform_id=f"new{number}")


def _hidden(response: Any) -> dict[str, str]:
    names = "sheet|version|shown|visit|questionnaire"
    return dict(re.findall(rf'name="({names})" value="([^"]*)"', response.text))


def _visit_as_raters(study: Study, size: Size, times: dict[str, list[float]]) -> None:
    home, member = f"/rate/{study.slug}/", study.raters.get(name="panel0")
    expert, discussed = _Visitor(times, member), discussion.open_to(member)[0].pk
    for number in range(_VISITS):
        expert.visit("home", "/")
        for page in ("guidelines", "progress", "discussions", "withdraw"):
            expert.visit(page, f"{home}{page}/")
        expert.visit("discussion", f"{home}discussions/{discussed}/")
        path = expert.rate("all rate all", member)
        expert.visit("revisiting", path)
        newcomer = _Visitor(times)
        rater = newcomer.join(study, number)
        newcomer.visit("starting", f"{home}guidelines/", {})
        newcomer.visit("practice: feedback", newcomer.rate("practice", rater))
        newcomer.visit("finish", f"{home}finish/")
    for _ in study.practice[1:]:
        newcomer.rate("practice", rater)
    for _ in range(study.qualification_size):
        newcomer.rate("qualification", rater)
    Study.objects.filter(pk=study.pk).update(raters_each=3, rater_cap=size.own_ratings + 100)
    for number in range(_VISITS):
        expert.rate("three raters each", member)
        _Visitor(times).join(study, _VISITS + number)


def _visit_as_participants(study: Study, size: Size, times: dict[str, list[float]]) -> None:
    home = f"/rate/{study.slug}/"
    for number in range(_VISITS):
        person = _Visitor(times)
        rater = person.join(study, number)
        person.visit("questionnaire", f"{home}questions/")
    study.questionnaires.all().delete()
    person.visit("starting", f"{home}guidelines/", {})
    for number in range(1, _VISITS + 1):
        person.visit("chats", f"{home}chats/")
        path = person.visit("starting a chat", f"{home}chats/", {"start": ""}).url
        chat = rater.chats.get(number=number)
        rater_studies.fill_chat(chat, size.turns)
        person.visit("chat", path)
        sent = {"key": chat.key, "position": size.turns // 2 + 1, "message": "And then?"}
        person.visit("sending a message", path, sent, _FETCH)
        person.visit("reviewing a chat", f"{path}review/")
        person.visit("ending a chat", path, {"end": ""})
        person.rate("own chat", rater)


def least_times() -> dict[str, dict[str, dict[str, float]]]:
    """Return each page's least time, by the kind of study, what has grown tenfold, and the page."""
    call_command("migrate", verbosity=0)
    settings.ALLOWED_HOSTS = ["testserver"]
    sizes = {name: replace(_USUAL, **{name: 10 * getattr(_USUAL, name)}) for name in _GROWN}
    found: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for kind in (*rater_studies.QUESTIONS, "chats"):
        for grown, size in ({"usual": _USUAL} | sizes).items():
            slug, times = f"{kind}_{grown}", defaultdict[str, list[float]](list)
            with transaction.atomic():
                if kind == "chats":
                    _visit_as_participants(rater_studies.chat_study(slug, size), size, times)
                else:
                    _visit_as_raters(rater_studies.rated_study(slug, kind, size), size, times)
                transaction.set_rollback(True)
            found[kind][grown] = {page: min(own) for page, own in times.items()}
    return found
