"""Practice, which shows gold, and qualification, which does not."""

import random
from collections.abc import Sequence

from django.db import transaction

from frameworks.models import (
    Origin,
    Phase,
    Qualification,
    Rater,
    Status,
    Study,
    Submission,
    locks,
    match_key,
    sql,
)
from frameworks.rating.assignment import Assignment, Conversations, unseen
from frameworks.refusal import Refusal
from frameworks.studies.gold_conversations import gold_conversations
from frameworks.studies.rater_status import record_qualification
from frameworks.studies.setup import update_study
from frameworks.wording import counted, listed, quoted

FEWEST_TO_QUALIFY = 5


def is_newcomer(rater: Rater) -> bool:
    """The panel is not trained, and nor is anyone who began before there was training."""
    study = rater.study
    if not (study.practice or study.qualification_size):
        return False
    begun = rater.submissions.filter(origin=Origin.BROWSER, phase__in=[Phase.MAIN, Phase.CHECK])
    return not (begun.exists() or rater.gold_sets.exists())


def practice_left(rater: Rater) -> list[int]:
    keys = rater.study.practice
    if not keys or not is_newcomer(rater):
        return []
    chosen = unseen(rater, gold_conversations(rater.study).filter(match_key__in=keys))
    found = dict(chosen.values_list("match_key", "pk"))
    return [found[key] for key in keys if key in found]


def must_qualify(rater: Rater) -> bool:
    if rater.qualification == Qualification.NOT_ASKED and rater.study.qualification_size:
        return is_newcomer(rater)
    return rater.qualification == Qualification.PENDING


def qualification_left(rater: Rater) -> list[int]:
    """A skipped conversation is replaced by the next in line."""
    if not must_qualify(rater):
        return []
    dealt = rater.submissions.filter(phase=Phase.QUALIFICATION).exclude(status=Status.SKIPPED)
    wanted = max(rater.study.qualification_size - dealt.count(), 0)
    in_line = unseen(rater, qualifying(rater.study, rater.study.practice))
    return list(in_line.values_list("pk", flat=True)[:wanted])


def step_of(submission: Submission) -> tuple[int, int] | None:
    """Its place in the rater's practice or qualification, and how long that is."""
    rater = submission.rater
    if submission.phase == Phase.PRACTICE:
        had, left = rater.submissions.filter(phase=Phase.PRACTICE), practice_left(rater)
    elif submission.phase == Phase.QUALIFICATION and submission.status != Status.SKIPPED:
        had = rater.submissions.filter(phase=Phase.QUALIFICATION).exclude(status=Status.SKIPPED)
        left = qualification_left(rater)
    else:
        return None
    return had.filter(number__lte=submission.number).count(), had.count() + len(left)


def qualifying(study: Study, practice: Sequence[str]) -> Conversations:
    return gold_conversations(study, compared=True).exclude(match_key__in=practice)


def draw(rater: Rater, number: int) -> Assignment | None:
    """The next conversation of their training, if any is left."""
    if rater.qualification == Qualification.NOT_ASKED and must_qualify(rater):
        rater.qualification = Qualification.PENDING
        rater.save(update_fields=["qualification"])
        rater.study.bump_revision()
    if practice := practice_left(rater):
        return practice[0], Phase.PRACTICE
    if left := qualification_left(rater):
        return random.Random(f"{rater.pk}:{number}").choice(left), Phase.QUALIFICATION
    return None


def settle(rater: Rater) -> None:
    """Score a qualification that is complete, or for which no conversation is left."""
    if rater.qualification != Qualification.PENDING or not rater.study.is_open:
        return
    if rater.gold_sets.exists():
        record_qualification(rater, Qualification.NOT_ASKED, note="They joined a gold set.")
        return
    is_busy = rater.submissions.filter(status=Status.DRAFT).exists()
    if is_busy or practice_left(rater) or qualification_left(rater):
        return
    from frameworks.qualification.scoring import result_of

    outcome, result = result_of(rater)
    with transaction.atomic():  # Another tab, or a manager, may have been quicker.
        sql.reload(rater, ["qualification"])
        if rater.qualification == Qualification.PENDING:
            record_qualification(rater, outcome, **result)


def practice_keys(study: Study, ids: Sequence[str], size: int) -> list[str]:
    """The conversations named, topped up to `size` from the far end of the qualification's line."""
    keys = list(dict.fromkeys(map(match_key, ids)))
    gold = gold_conversations(study)
    known = set(gold.filter(match_key__in=keys).values_list("match_key", flat=True))
    if unknown := [quoted(key) for key in keys if key not in known]:
        raise Refusal(f"There is no conversation with text and gold called {listed(unknown)}.")
    others = gold.exclude(match_key__in=keys).reverse().values_list("match_key", flat=True)
    keys += others[: max(size - len(keys), 0)]
    if len(keys) < size:
        raise Refusal(f"Only {counted(len(keys), 'conversation')} with text and gold can be used.")
    return keys[:size]


@transaction.atomic
def set_training(study: Study, practice: list[str], size: int, percent: int) -> None:
    """`size` and `percent` are the qualification's. A size of 0 lets those in it carry on."""
    locks.lock_all_writes(study)
    study.require_open()
    if size:
        from frameworks.qualification.scoring import panel_kappa

        if (have := qualifying(study, practice).count()) < size:
            raise Refusal(
                f"The qualification needs {size} conversations that two members of the default "
                f"gold set have rated, besides those for practice. There are {have}."
            )
        if (panel_kappa(study, practice, size) or 0) <= 0:
            raise Refusal(
                "The panel does not agree better than chance on these conversations, so it sets "
                "no bar. Use more conversations, or another gold set."
            )
    else:
        for rater in study.raters.filter(qualification=Qualification.PENDING):
            note = "The qualification was switched off."
            record_qualification(rater, Qualification.NOT_ASKED, note=note)
    update_study(study, practice=practice, qualification_size=size, qualification_percent=percent)
