"""The page after a practice conversation: the rater's answers beside gold and the panel's."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from frameworks.models import WHOLE, Quote, Rating, Submission
from frameworks.models.rating import quoted_runs
from frameworks.rating.questions import MOST_BUTTONS, Question, questions_on
from frameworks.rating.saving import current_work
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.data.snapshot import read_gold
from frameworks.studies import gold_sets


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
    def distance(self) -> float | None:
        return None if self.answer is None or self.gold is None else abs(self.answer - self.gold)

    @property
    def points(self) -> list[tuple[int | None, str, int]]:
        """Each point with its label, and how many of the panel chose it. None is N/A.

        A long scale gives only its ends, and the points that the rater or the panel chose.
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


def feedback(submission: Submission) -> dict[str, Any]:
    """Build the page's context. It names no member, and shows nobody outside the panel."""
    conversation, study = submission.conversation, submission.rater.study
    dimensions, answers = study.dimensions, current_work(submission).answers
    lessons = {
        (q.dimension.pk, q.turn): Lesson(q, answers.get(q.key))
        for q in questions_on(conversation, dimensions)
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
        "steps": [(turn, list(own)) for turn, own in by_turn],
        "by_turn": any(turn != WHOLE for _, turn in lessons),
    }
