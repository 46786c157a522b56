"""Loading and removing the demo studies. One comes from fixtures/, and one is simulated."""

import csv
import io
import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import (
    Conversation,
    GoldSet,
    Kind,
    Milestone,
    Origin,
    Status,
    Study,
    Submission,
    rating_writes,
)
from frameworks.models.conversation import Turn
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import samples
from frameworks.studies.gold_sets import save_gold
from frameworks.studies.setup import create_study, removing_crowd_accounts

_CONVERSATIONS = settings.ASSETS_DIR / "fixtures" / "demo" / "conversations.csv"


@transaction.atomic
def load_demo_once() -> None:
    """Load the demo studies that this site has never loaded. Add none if the demo was removed."""
    locks.lock_site()
    has_started = Milestone.objects.filter(name="demo").exists()
    is_removed = has_started and not Study.objects.filter(source=Study.Source.DEMO).exists()
    loaders = {"demo": _load_agreement, Study.RESULTS_DEMO: _load_corrected_result}
    for milestone, load in loaders.items():
        if Milestone.objects.get_or_create(name=milestone)[1] and not is_removed:
            # A demo is refused if its slug is already in use, or its framework was edited.
            with suppress(Refusal):
                load()


@transaction.atomic
def _load_agreement() -> None:
    """Make a study of made-up conversations, with three sets of model-labelled ratings as gold."""
    study = create_study(
        "demo_lend_an_ear", "lend_an_ear", name="Demo: agreement", source=Study.Source.DEMO
    )
    ConversationsPlan(study, [File.at(_CONVERSATIONS)], Options()).apply()
    ratings = [File.at(path) for path in sorted(_CONVERSATIONS.parent.glob("model_*.csv"))]
    RatingsPlan(study, ratings, Options(kind=Kind.LLM)).apply()
    save_gold(GoldSet(study=study), list(study.raters.all()), name="model-labelled")


def made_up_conversations() -> list[Conversation]:
    """Return the demo's conversations without storing them, for trying out any framework."""
    with _CONVERSATIONS.open(encoding="utf-8", newline="") as file:
        transcripts = [row["transcript"] for row in csv.DictReader(file)]
    return [Conversation(turns=list(map(_turn, text.splitlines()))) for text in transcripts]


def made_up_pairs() -> list[Conversation]:
    """Return unstored pairs: each demo conversation, and the same with a stock last reply."""
    stock = Turn(role="supporter", text="That sounds hard. Try to rest, and things will look up.")
    return [
        Conversation(
            first=Conversation(turns=one.turns[:last]),
            second=Conversation(turns=[*one.turns[: last - 1], stock]),
        )
        for one in made_up_conversations()
        for last in one.supporter_turns[-1:]
    ]


def _turn(line: str) -> Turn:
    speaker, _, text = line.partition(": ")
    return Turn(role=speaker.lower(), text=text)


def demo_submission_count() -> int:
    """Count the submissions that people have made in the demo."""
    done = Submission.objects.filter(origin=Origin.BROWSER, status=Status.SUBMITTED)
    return done.filter(rater__study__source=Study.Source.DEMO).count()


def remove_demo() -> None:
    studies = Study.objects.filter(source=Study.Source.DEMO)
    with removing_crowd_accounts(studies):
        for study in studies:
            rating_writes.erase_study(study)


# The rest of this file simulates a study that shows how gold ratings correct a biased LLM judge.
_SEED, _SAMPLE_SIZE = 1, 100
_PANEL, _JUDGE = ("panel_a", "panel_b", "panel_c"), "simulated_judge"
_OPENINGS = (
    "I can't sleep.",
    "Today was hard.",
    "I need to tell someone.",
    "I feel sick about this.",
    "It has been a long week.",
    "I keep going over it.",
    "I'm not doing well.",
    "This is embarrassing.",
    "I thought I was over it.",
    "I'm so tired.",
    "Sorry to go on.",
    "I don't know what to do.",
    "Something happened.",
    "I've been crying.",
    "I'm still shaking.",
    "Nobody else knows this.",
    "It sounds small, I know.",
    "I'm furious.",
    "I feel like a fool.",
    "Well, that's that.",
)
_TROUBLES = (
    "My manager gave my project to someone else.",
    "I failed my driving test again.",
    "My sister has stopped answering my messages.",
    "Our landlord is selling the flat.",
    "The vet says that our dog won't get better.",
    "My friends went away without asking me.",
    "I froze in the middle of my talk.",
    "My father didn't recognise me yesterday.",
    "My contract won't be renewed.",
    "I shouted at my son over nothing.",
    "My paper was rejected a third time.",
    "My partner wants some time apart.",
    "The scan has been put off again.",
    "I can't cover this month's bills.",
    "My best friend is moving abroad.",
    "I was dropped from the team.",
    "Nobody came to my birthday dinner.",
    "I've had to close the shop.",
    "My mother says that I've let her down.",
    "I still know nobody in this town.",
)
# The first sentence of a simulated reply, for each level from 1 to 5 of how well it validates the
# other person's feelings.
_FIRST_SENTENCES = (
    "These things happen.",
    "Sorry to hear that.",
    "That sounds upsetting.",
    "That sounds painful, and it makes sense that you feel it.",
    "Of course this hurts. It mattered to you, and anyone in your place would feel the same.",
)
_PADDING = (
    " Thank you for sharing this with me. There are several things that you could try, and I am "
    "happy to go through them one at a time whenever you are ready."
)


class _Chat(NamedTuple):
    key: str
    system: str
    post: str
    level: int
    is_long: bool


@transaction.atomic
def _load_corrected_result() -> None:
    """Make a study of two made-up bots, A and B, with simulated ratings and a biased judge.

    A reply is put together from stock sentences. Each simulated rater gives the level of the
    reply's first sentence, plus noise. The simulated judge also gives more to a longer reply, and
    B writes longer replies, so the judge favours B.
    """
    study = create_study(
        Study.RESULTS_DEMO, "lend_an_ear", name="Demo: a corrected result", source=Study.Source.DEMO
    )
    generator = random.Random(_SEED)
    chats = _chats(generator)
    texts = (
        (c.key, c.system, c.post, _FIRST_SENTENCES[c.level - 1] + (_PADDING if c.is_long else ""))
        for c in chats
    )
    file = _file("conversations.csv", ("id", "system", "post", "reply"), texts)
    ConversationsPlan(study, [file], Options()).apply()
    sample = samples.draw(study, "main", _SAMPLE_SIZE, "system", _SEED)
    drawn = set(sample.drawn.values_list("conversation__key", flat=True))

    ratings = [(c.key, _JUDGE, _point(generator.gauss(c.level + c.is_long, 0.4))) for c in chats]
    for chat in (chat for chat in chats if chat.key in drawn):
        ratings += [(chat.key, name, _point(generator.gauss(chat.level, 0.6))) for name in _PANEL]
    file = _file("simulated.csv", ("id", "rater", "validating_emotions"), ratings)
    RatingsPlan(study, [file], Options(kind=Kind.LLM)).apply()
    save_gold(GoldSet(study=study), list(study.raters.filter(name__in=_PANEL)), name="simulated")


def _chats(generator: random.Random) -> list[_Chat]:
    chats = []
    for number, post in enumerate(f"{a} {b}" for a in _OPENINGS for b in _TROUBLES):
        system, mean, long_share = generator.choice([("A", 2.2, 0.1), ("B", 3.0, 0.7)])
        level, is_long = _point(generator.gauss(mean, 1)), generator.random() < long_share
        chats.append(_Chat(f"chat-{number + 1:03}", system, post, level, is_long))
    return chats


def _point(value: float) -> int:
    return min(max(round(value), 1), 5)


def _file(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> File:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return File(name, text.getvalue().encode())
