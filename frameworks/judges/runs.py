"""Starting, cancelling and reviving a judge's runs."""

import time
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone
from django_tasks import task

from frameworks.judges.planning import Plan
from frameworks.models import Judge, JudgeRun
from frameworks.refusal import Refusal

State = JudgeRun.State

SILENCE = timedelta(seconds=10)  # A live run is heard from every second.
_LISTEN_SECONDS = 3
_LONGEST_IN_LINE = timedelta(minutes=2)
_TURN_SECONDS = 30  # Then it queues again, so that imports and other judges get the worker too.


@transaction.atomic
def begin(plan: Plan, user: User | None = None) -> JudgeRun:
    """With a user it goes to a worker. A command does the work itself: see `require_idle`."""
    judge = plan.judge
    require_able(judge)
    Judge.objects.filter(pk=judge.pk).update(max_tokens=judge.max_tokens)  # also its lock
    if user and judge.runs.filter(state__in=JudgeRun.BUSY).exists():
        raise Refusal(f"{judge} is already running.")
    cancel(judge, "Another run took over.")
    run = judge.runs.create(
        user=user,
        base_url=plan.endpoint.base_url,
        conversations=plan.conversations,
        requests=plan.requests,
        in_background=user is not None,
    )
    if run.in_background:
        work.enqueue(run.pk, run.attempt)
    return run


def require_able(judge: Judge) -> None:
    judge.rater.study.require_open()
    if judge.rater.excluded_at:
        raise Refusal(f"{judge} is excluded. Reinstate it under Raters to run it.")


def require_idle(judge: Judge) -> None:
    """Listen for a moment, since a run that was just killed looks like one that lives."""
    heard = judge.runs.filter(state__in=JudgeRun.BUSY).values_list("updated_at", flat=True)
    if (before := heard.last()) and timezone.now() - before < SILENCE:
        time.sleep(_LISTEN_SECONDS)
        if heard.last() not in (before, None):
            raise Refusal(f"{judge} is already running. Wait for that run, or cancel it.")


def cancel(judge: Judge, message: str = "") -> None:
    """Replies that are already on their way are still stored."""
    judge.runs.filter(state__in=JudgeRun.BUSY).update(state=State.CANCELLED, message=message)


@task()
def work(pk: int, attempt: int) -> None:
    from frameworks.judges.runner import Runner

    if run := JudgeRun.objects.filter(pk=pk, attempt=attempt, state=State.WAITING).first():
        Runner(run).go(seconds=_TURN_SECONDS)
        _queue_again(Q(pk=pk, attempt=attempt, state=State.RUNNING))


def revive() -> None:
    """Queue again what a killed worker left, since django-tasks-db calls it running for ever."""
    now = timezone.now()
    silent = Q(state=State.RUNNING, updated_at__lt=now - SILENCE)
    lost = Q(state=State.WAITING, updated_at__lt=now - _LONGEST_IN_LINE)
    _queue_again((silent | lost) & Q(in_background=True))
    if (ended := JudgeRun.objects.filter(silent | lost, in_background=False)).exists():
        ended.update(state=State.STOPPED, message="The command that ran it has ended.")


def _queue_again(which: Q) -> None:
    for pk, attempt in JudgeRun.objects.filter(which).values_list("pk", "attempt"):
        with transaction.atomic():
            own = JudgeRun.objects.filter(which, pk=pk, attempt=attempt)
            if own.update(state=State.WAITING, attempt=F("attempt") + 1, updated_at=timezone.now()):
                work.enqueue(pk, attempt + 1)
