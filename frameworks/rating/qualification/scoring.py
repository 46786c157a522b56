"""Scoring a qualification against the panel. This loads NumPy, so it is imported on use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from frameworks.models import Phase, Qualification, Rater, Rating, Status, Study, Submission
from frameworks.models.question_types import Preference
from frameworks.rating.qualification.conversations import candidates
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers
from frameworks.reliability.panel import Panel
from frameworks.reliability.qualification import kappa_with_gold, qualification_score
from frameworks.reports.data.snapshot import read_adjudicated, read_answers, split_by_level
from frameworks.studies import gold_sets


def result_of(rater: Rater) -> tuple[Qualification, dict[str, Any]]:
    """Score a rater's qualification. Returns the outcome, and the figures to store with it."""
    study = Study.objects.get(pk=rater.study_id)
    done = rater.submissions.filter(phase=Phase.QUALIFICATION, status=Status.SUBMITTED)
    conversations = list(done.values_list("conversation", flat=True))
    share = study.qualification_percent / 100
    dimensions = _panel_and_answers(study, rater, conversations)
    scored = qualification_score(dimensions.values())
    result: dict[str, Any] = {"conversations": len(conversations), **scored._asdict()}
    if len(conversations) < study.qualification_size:
        note = (
            f"They rated {len(conversations)} of {study.qualification_size}, and no gold is left."
        )
        return Qualification.UNDECIDED, result | {"note": note}
    if (passes := scored.passes(share)) is None:
        note = "The panel does not agree better than chance on these conversations."
        return Qualification.UNDECIDED, result | {"note": note}
    result["needed"] = share * (scored.panel_kappa or 0)
    outcome, notes = Qualification.PASSED if passes else Qualification.FAILED, []
    for dimension in study.framework.dimensions.filter(key__in=study.qualification_minimums):
        least = study.qualification_minimums[dimension.key]
        own = [sides for (pk, _), sides in dimensions.items() if pk == dimension.pk]
        if (kappa := kappa_with_gold(own)) is None:
            notes.append(f"{dimension.label} has no kappa to compare with its minimum.")
            outcome = Qualification.UNDECIDED if outcome == Qualification.PASSED else outcome
        elif kappa < least:
            notes.append(
                f"{dimension.label}: kappa {kappa:z.2f} with gold, under its minimum of {least:g}."
            )
            outcome = Qualification.FAILED
    # The sides are drawn at random, so on a few pairs "always A" can match gold by luck.
    if outcome == Qualification.PASSED and study.has_pairs and _never_varies(done):
        outcome = Qualification.UNDECIDED
        notes.append("They gave the same answer, such as A, to every pair.")
    return outcome, result | {"note": " ".join(notes)}


def _never_varies(done: QuerySet[Submission]) -> bool:
    """Whether the rater pressed the same button for each question in all of these pairs."""
    ratings = Rating.objects.filter(submission__in=done).exclude(value=None)
    pressed = {
        (dimension, Preference.turned(value) if is_swapped else value)
        for dimension, value, is_swapped in ratings.values_list(
            "dimension", "value", "submission__is_swapped"
        )
    }
    return len(pressed) == len({dimension for dimension, _ in pressed})


def panel_kappa(study: Study, practice: Sequence[str], size: int) -> float | None:
    """Return the panel's own mean kappa on the conversations that the qualification uses."""
    conversations = list(candidates(study, practice).values_list("pk", flat=True)[:size])
    return qualification_score(_panel_and_answers(study, None, conversations).values()).panel_kappa


def _panel_and_answers(
    study: Study, rater: Rater | None, conversations: list[int]
) -> dict[tuple[int, bool], tuple[Panel, Answers]]:
    """Return a pair (the panel, the rater's answers) for each dimension that has ratings.

    The key is (the dimension's primary key, whether the ratings are of single turns). If `rater` is
    None, the panel's gold answers are used instead of a rater's. Only the given `conversations` are
    read, so that scoring is quick in a study of any size.
    """
    gold_set = gold_sets.chosen(study)
    members = list(gold_set.members.counted().values_list("pk", flat=True)) if gold_set else []
    if not (gold_set and members and conversations):
        return {}
    ratings = Rating.objects.blind().filter(
        submission__conversation__in=conversations,
        submission__rater__in=[*members, rater.pk] if rater else members,
    )
    answers = split_by_level(read_answers(ratings))
    adjudications = gold_set.adjudications.filter(conversation__in=conversations)
    adjudicated = split_by_level(read_adjudicated(adjudications))
    stored = {one.pk: one for one in study.framework.dimensions.all()}
    dimensions = {}
    for key in {column[1:] for column in answers}:
        dimension = stored[key[0]]
        own = [answers.get((member, *key), NO_ANSWERS) for member in members]
        decided = adjudicated.get((gold_set.pk, *key), NO_ANSWERS)
        if rater and dimension.only_if:
            # Score everyone only where the rater was asked. A question that the rater never saw
            # must not count as one that they avoided.
            asked = ratings.filter(submission__rater=rater, dimension=dimension)
            places = asked.values_list("submission__conversation", "turn")
            items = [conversation * ITEM_BASE + turn for conversation, turn in places]
            *own, decided = (one[np.isin(one.items, items)] for one in (*own, decided))
        panel = Panel(own, gold_set.rule, gold_set.min_members, decided, dimension.answers.space)
        scored = (
            answers.get((rater.pk, *key), NO_ANSWERS)
            if rater
            else Answers(panel.gold.items, panel.gold.values)
        )
        dimensions[key] = panel, scored
    return dimensions
