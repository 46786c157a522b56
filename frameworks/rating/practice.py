"""Practice: a new rater's first conversations, each followed by its reference ("gold") answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from django.utils.translation import gettext

from frameworks.models import WHOLE, Quote, Rater, Rating, Study, Submission, match_key
from frameworks.models.question_types import NO_OPTION, Option
from frameworks.models.rating import quoted_runs
from frameworks.rating.questions import MOST_BUTTONS, Question, questions_on
from frameworks.refusal import Refusal
from frameworks.studies import gold_sets
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted, listed, quoted


def remaining(rater: Rater) -> list[int]:
    """List the primary keys of the rater's coming practice conversations, in order."""
    keys = rater.study.practice
    if not keys or not rater.needs_training:
        return []
    chosen = gold_conversations(rater.study).filter(match_key__in=keys).unseen_by(rater)
    found = dict(chosen.values_list("match_key", "pk"))
    return [found[key] for key in keys if key in found]


def choose_keys(study: Study, ids: Sequence[str], size: int) -> list[str]:
    """Choose `size` practice conversations, and return their `match_key`s (normalised ids).

    The conversations named in `ids` come first. The rest come from the end of the list of
    conversations with gold, because the qualification test uses the start of that list.
    """
    keys = list(dict.fromkeys(map(match_key, ids)))
    gold = gold_conversations(study)
    known = set(gold.filter(match_key__in=keys).values_list("match_key", flat=True))
    if unknown := [quoted(key) for key in keys if key not in known]:
        raise Refusal(f"There is no {study.item_word} with text and gold called {listed(unknown)}.")
    others = gold.exclude(match_key__in=keys).reverse().values_list("match_key", flat=True)
    keys += others[: max(size - len(keys), 0)]
    if len(keys) < size:
        raise Refusal(f"Only {counted(len(keys), study.item_word)} with text and gold can be used.")
    return keys[:size]


# The page that follows a practice conversation


@dataclass
class Lesson:
    """One question, with the rater's answer, gold, and the panel's answers and quotes."""

    question: Question
    answer: float | None
    gold: float | None = None
    panel: list[float | None] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    reason: str = ""  # what the adjudicator wrote

    @property
    def is_miss(self) -> bool:
        """Whether the rater's answer differs from gold. On a scale, half a point does not count."""
        if self.answer is None or self.gold is None:
            return False
        answers = self.question.dimension.answers
        if answers.has_mean:
            return abs(self.answer - self.gold) > 0.5
        return answers.keys_of(self.answer) != answers.keys_of(self.gold)

    @property
    def tone(self) -> str:
        """Grade the answer as "good", "warm" for a near miss, or "bad".

        A near miss is one point off on a scale. With options, it is an answer that a member of the
        panel also gave.
        """
        if self.answer is None or self.gold is None:
            return "warm"
        if not self.is_miss:
            return "good"
        if self.question.dimension.answers.has_mean:
            return "warm" if abs(self.answer - self.gold) <= 1 else "bad"
        return "warm" if self.answer in self.panel else "bad"

    @property
    def options(self) -> list[tuple[Option, int, bool]]:
        """The options that the rater, gold or a member chose.

        Each comes with the number of members who chose it, and whether the rater did.
        """
        answers = self.question.dimension.answers

        def keys(*values: float | None) -> list[str]:
            return [key for one in values if one is not None for key in answers.keys_of(one)]

        votes, own = Counter(keys(*self.panel)), keys(self.answer)
        shown = {*votes, *own, *keys(self.gold)}
        offered = {one.key: one for one in answers.options}
        offered.setdefault(NO_OPTION, Option(NO_OPTION, gettext("None of these")))
        return [(one, votes[key], key in own) for key, one in offered.items() if key in shown]

    @property
    def points(self) -> list[tuple[int | None, str, int]]:
        """Each point of the scale, with its label and the number of members who chose it.

        The point None is "not applicable". For a long scale, the list has only the two ends and the
        points that the rater or a panel member chose.
        """
        dimension = self.question.dimension
        chosen = Counter(value if value is None else round(value) for value in self.panel)
        points: list[tuple[int | None, str]] = [*dimension.points]
        if len(points) > MOST_BUTTONS:
            shown = {*dimension.scale, *chosen, self.answer}
            points = [(point, label) for point, label in points if point in shown]
        if dimension.allows_not_applicable:
            points.append((None, ""))
        return [(point, label, chosen[point]) for point, label in points]


def feedback(submission: Submission, answers: dict[str, float | None]) -> dict[str, Any]:
    """Build the template context for the feedback after a practice conversation.

    The page shows the rater's `answers` beside the reference ("gold") answers and those of the
    expert panel.

    The page names no panel member, and shows no ratings from outside the panel.
    """
    # These modules load NumPy, which rating does not otherwise need.
    from frameworks.reliability.answers import ITEM_BASE
    from frameworks.reports.data.snapshot import read_gold

    conversation, study = submission.conversation, submission.rater.study
    dimensions, is_swapped = study.dimensions, submission.shows_swapped
    lessons = {
        (q.dimension.pk, q.turn): Lesson(q, answers.get(q.key))
        for q in questions_on(conversation, [one.seen(is_swapped) for one in dimensions])
        if q.key in answers or not q.dimension.only_if
    }
    if gold_set := gold_sets.chosen(study):
        ratings = Rating.objects.blind().filter(submission__conversation=conversation)
        golds = read_gold(gold_set, ratings, dimensions, conversations=[conversation.pk])
        for dimension, gold in zip(dimensions, golds, strict=True):
            for item, value in zip(gold.items.tolist(), gold.values.tolist(), strict=True):
                if lesson := lessons.get((dimension.pk, item % ITEM_BASE)):
                    lesson.gold = value
        for decision in gold_set.adjudications.current().filter(conversation=conversation):
            if lesson := lessons.get((decision.dimension_id, decision.turn)):
                lesson.reason = decision.reason
        own = ratings.filter(submission__rater__in=gold_set.members.counted())
        for rating in own.prefetch_related("quotes"):
            if lesson := lessons.get((rating.dimension_id, rating.turn)):
                lesson.panel.append(rating.value)
                lesson.quotes += rating.quotes.all()

    quotes = [quote for lesson in lessons.values() for quote in lesson.quotes]
    by_turn = groupby(lessons.values(), lambda lesson: lesson.question.turn)
    return {
        "turns": [
            turn | {"runs": quoted_runs(turn["text"], [q for q in quotes if q.turn == number])}
            for number, turn in enumerate(conversation.turns, 1)
        ],
        "pair": conversation.is_pair and conversation.side_by_side(is_swapped),
        "steps": [(turn, list(own)) for turn, own in by_turn],
        "by_turn": any(turn != WHOLE for _, turn in lessons),
    }
