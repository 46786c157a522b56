"""Assigning the next of 20,000 conversations with three raters each, nearly full and nearly empty.

Sixty raters have filled 1% of one study's places, and 99.7% of another's. Newcomers ask each study
in turn for a conversation, and give it back. The figure is the median, and the mean beside it
includes the first assignment, which counts the whole study.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import show, sized
from benchmarks.studies import ROOT

CONVERSATIONS, RATERS_EACH, RATERS, NEWCOMERS = sized(20_000, tiny=1000), 3, 60, sized(101, tiny=3)
SHARES = {"empty": 0.01, "full": 0.997}


def run(scratch: Path) -> None:
    _compare("SQLite", scratch, "")
    with import_module("tests.postgres").serving(durable=True) as server:
        _compare("PostgreSQL", scratch, server.new_database("assignment"))


def _compare(database: str, scratch: Path, url: str) -> None:
    environment = os.environ | {
        "ATTUNE_HOME": str(scratch / f"assignment-{database}"),
        "DATABASE_URL": url,
        "DJANGO_SETTINGS_MODULE": "annotation_site.settings",
    }
    command = [sys.executable, "-m", __name__]
    times = json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))
    full, empty = (statistics.median(times[slug]) for slug in ("full", "empty"))
    detail = (
        f"{_ms(full)} / {_ms(empty)}; mean {_ms(statistics.mean(times['full']))}, "
        f"longest {_ms(max(times['full']))}"
    )
    show(f"{database}: assigning at 99.7% full / at 1%", full / empty, detail, most=2)


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"


def _fill(slug: str, share: float) -> None:
    """Have this share of the study rated, with every conversation within one rater of the rest."""
    from django.db import connection

    from frameworks.models import Conversation, Framework, Rater, Study, Submission

    study = Study.objects.create(
        slug=slug,
        framework=Framework.objects.get_or_create(key="made")[0],
        raters_each=RATERS_EACH,
        with_text=CONVERSATIONS,
    )
    turns = [{"role": role, "text": "I have not slept. " * 12} for role in ("seeker", "supporter")]
    conversations = Conversation.objects.bulk_create(
        Conversation(
            study=study, key=f"c{n}", match_key=f"c{n}", position=n, turn_count=2, turns=turns
        )
        for n in range(CONVERSATIONS)
    )
    random.Random(0).shuffle(conversations)
    raters = Rater.objects.bulk_create(
        Rater(study=study, name=f"r{n}", kind="crowd") for n in range(RATERS + NEWCOMERS)
    )
    places = (divmod(n, CONVERSATIONS) for n in range(round(share * CONVERSATIONS * RATERS_EACH)))
    Submission.objects.bulk_create(
        (
            Submission(
                rater=raters[(at + place) % RATERS],
                conversation=conversations[at],
                status="submitted",
                origin="browser",
            )
            for place, at in places
        ),
        batch_size=5000,
    )
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


def _time_assignments() -> dict[str, list[float]]:
    import django

    django.setup()
    from django.core.management import call_command

    from frameworks.models import Rater, Study
    from frameworks.rating.next_conversation import next_submission

    call_command("migrate", verbosity=0)
    for slug, share in SHARES.items():
        _fill(slug, share)
    times: dict[str, list[float]] = {slug: [] for slug in SHARES}
    for number in range(RATERS, RATERS + NEWCOMERS):
        for slug, own in times.items():
            rater = Rater.objects.select_related("study").get(study__slug=slug, name=f"r{number}")
            start = time.perf_counter()
            submission = next_submission(rater)
            own.append(time.perf_counter() - start)
            assert submission
            submission.delete()
            # A submit would raise the revision, and so make a new count due now and then.
            Study.objects.filter(slug=slug).update(revision=rater.study.revision + 1)
    return times


if __name__ == "__main__":
    print(json.dumps(_time_assignments()))
