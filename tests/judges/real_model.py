"""A judge against a model that you serve. pytest runs this file only if you name it."""

import os
from collections import Counter

from django.core.management import CommandError

from frameworks.models import JudgeReply, Rating
from tests import make

STUDY = "empatheticdialogues"


def test_a_real_model_rates_fifteen_published_conversations(published, settings):
    url, model = os.environ["ATTUNE_REAL_URL"], os.environ["ATTUNE_REAL_MODEL"]
    (settings.ATTUNE_HOME / "endpoints.toml").write_text(
        f'[real]\nbase_url = "{url}"\nconcurrency = 1\ntimeout = 600'
    )
    arguments = "--study", STUDY, "--endpoint", "real", "--model", model, "--rater", "real"
    try:
        print(make.command("judge", *arguments, "--limit", 15, "--max-tokens", 200).said)
    except CommandError as unfinished:
        print(unfinished)

    replies = JudgeReply.objects.all()
    print(Counter(reply.failure or f"rated {reply.value:g}" for reply in replies))
    print(make.command("report", "judges", "--study", STUDY).out)
    print(make.command("report", "gold", "--study", STUDY, "--rater", "real").out)
    print(make.command("report", "verdicts", "--study", STUDY, "--rater", "real").out)
    assert replies.count() == 15 * 3
    assert not replies.filter(failure="error").exists()
    stored = Rating.objects.filter(submission__rater__name="real").values_list("value", flat=True)
    assert sorted(stored) == sorted(replies.filter(failure="").values_list("value", flat=True))
