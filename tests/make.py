"""Short ways to set a test up, all through the product's own entry points."""

import csv
import io
import json
import re
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client

from frameworks.accounts import invitations, roles
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Rater, Rating, Study
from frameworks.studies.setup import create_study

INPUTS = Path(__file__).parent / "inputs"
PASSWORD = "tulip-harbour-9"
KEYS = (
    "validating_emotions",
    "encouraging_elaboration",
    "demonstrating_understanding",
    "advice_giving",
    "self_oriented",
    "dismissing_emotions",
)


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=err)
    return SimpleNamespace(out=out.getvalue(), said=err.getvalue())


def refusal(*arguments):
    with pytest.raises(CommandError) as caught:
        command(*arguments)
    return str(caught.value)


def report(table, *arguments):
    return json.loads(command("report", table, "--format", "json", *arguments).out)


def records(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def study(slug="pilot", framework="lend_an_ear"):
    made = create_study(slug, framework)
    command("import_conversations", INPUTS / "conversations/transcripts.csv", "--study", slug)
    return Study.objects.get(pk=made.pk)


def study_of(answers, slug="made", gold=(), keys=KEYS[:1], kinds=None):
    """A study from {rater: [a value or None for each conversation]}, the same on each key."""
    made = create_study(slug, "lend_an_ear")
    # The uid's remainder decides which conversations a qualification takes, so it must not vary.
    made.uid = UUID(int=made.uid.int // 1009 * 1009)
    made.save(update_fields=["uid"])
    size = max(map(len, answers.values()))
    texts = "".join(f"c{n},Trouble {n},{'word ' * (n + 1)},t{n % 2}\n" for n in range(size))
    file = File("c.csv", f"id,post,reply,topic\n{texts}".encode())
    ConversationsPlan(made, [file], Options()).apply()
    rows = "".join(
        f"c{n},{rater},{(kinds or {}).get(rater, 'expert')},{key},{value}\n"
        for rater, values in answers.items()
        for n, value in enumerate(values)
        for key in keys
        if value is not None
    )
    file = File("r.csv", f"id,rater,kind,dimension,value\n{rows}".encode())
    RatingsPlan(made, [file], Options()).apply()
    if gold:
        command("set_gold", "--study", slug, "--raters", ",".join(gold))
    return Study.objects.get(pk=made.pk)


def stored(study):
    """{(conversation id, rater, dimension): value}"""
    ratings = Rating.objects.filter(submission__rater__study=study).values_list(
        "submission__conversation__key", "submission__rater__name", "dimension__key", "value"
    )
    return {tuple(row[:3]): row[3] for row in ratings.order_by("pk")}


def texts(study):
    return {c.key: c.turns for c in study.conversations.order_by("position")}


def rater(study, name="newcomer"):
    """A signed-in client for a new rater, who has read the guidelines."""
    user = User.objects.filter(username=name).first() or User.objects.create_user(
        name, password=PASSWORD
    )
    invitations.accept(invitations.find(invitations.invite_rater(study, name)), user)
    client = Client()
    client.force_login(user)
    client.post(f"/rate/{study.slug}/guidelines/")
    return client


def colleague(name, role, *studies):
    """A signed-in client for a manager or an analyst of these studies. Its account is `.user`."""
    user = User.objects.filter(username=name).first() or User.objects.create_user(
        name, password=PASSWORD
    )
    for one in studies:
        roles.set_role(user, role, one)
    client = Client()
    client.force_login(user)
    client.user = user
    return client


def form(client, url, answers="", action="submit", **more):
    """What the browser would send for the rating page at `url`, given a digit for each question."""
    page = client.get(url).text
    hidden = dict(re.findall(r'name="(sheet|version|seconds|codebook)" value="([^"]*)"', page))
    given = {f"q-{key}": digit for key, digit in zip(KEYS, answers, strict=False)}
    return hidden | given | {"action": action} | more


def keep_rating(client, slug, answer, most=1000):
    """Rate all that is assigned, with `answer(conversation)` as digits. Return the submissions."""
    rater = Rater.objects.get(study__slug=slug, user=client.session["_auth_user_id"])
    assigned = []
    while len(assigned) < most and (
        number := re.search(r"/(\d+)/$", url := client.get(f"/rate/{slug}/").url)
    ):
        assigned.append(rater.submissions.get(number=number[1]))
        assert send(client, url, answer(assigned[-1].conversation)).status_code == 302
    return assigned


def send(client, url, answers="", action="submit", **more):
    return client.post(url, form(client, url, answers, action, **more))
