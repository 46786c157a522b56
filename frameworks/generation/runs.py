"""Beginning an assistant's run, and the task with which a worker does one."""

from django.contrib.auth.models import User
from django.db import transaction
from django_tasks import task

from frameworks.generation.planning import Plan
from frameworks.jobs import lifecycle
from frameworks.judges.runs import ATTEMPT_SECONDS, take_over
from frameworks.models import Assistant, GenerationRun
from frameworks.models.database import locks
from frameworks.refusal import Refusal


@transaction.atomic
def begin(plan: Plan, user: User | None = None) -> GenerationRun:
    """Make a run of the plan. With a user it is queued for a worker, and a command gives none."""
    assistant = plan.assistant
    assistant.study.require_open()
    locks.lock_study(assistant.study)
    if not Assistant.objects.filter(pk=assistant.pk).exists():
        raise Refusal(f"The assistant {assistant} was deleted.")
    take_over(assistant.runs.all(), assistant.name, user)
    run = assistant.runs.create(
        user=user,
        base_url=plan.endpoint.base_url,
        contexts=[one.pk for one in plan.contexts],
        requests=len(plan.contexts),
        in_background=user is not None,
    )
    lifecycle.queue(run, work)
    return run


# Queued tasks name this function by its path, so it must stay here.
@task(queue_name="judges")
def work(pk: int, attempt: int) -> None:
    lifecycle.run(GenerationRun, pk, attempt, _ask_for_a_while)


def _ask_for_a_while(run: GenerationRun) -> None:
    from frameworks.generation.runner import ask_assistant  # The `openai` client is slow to import.

    ask_assistant(run, seconds=ATTEMPT_SECONDS)
    if run.contexts:
        lifecycle.queue_rest(run, work)
