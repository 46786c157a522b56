"""Storing a system's replies as conversations, and discarding an assistant's replies."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, Q

from frameworks.models import (
    Assistant,
    BaseJob,
    Context,
    Conversation,
    ImportRun,
    Measurement,
    Study,
    match_key,
)
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import turning
from frameworks.studies.fields import fields_of_singles, group_key, usual_value
from frameworks.studies.replies import REFERENCE, with_reply
from frameworks.studies.systems import (
    CONTEXT,
    CONTEXT_NAMES,
    SYSTEM_NAMES,
    field_for_systems,
    system_of,
)
from frameworks.wording import counted


class Replies:
    """Stores one system's replies as conversations.

    The caller of `add` must hold `locks.lock_study`, and bump the study's revision afterwards.
    """

    def __init__(self, study: Study, system: str) -> None:
        self._study, self._system = study, system
        self._field = field_for_systems(fields_of_singles(study))
        self._is_new = True

    def add(self, texts: Mapping[Context, str], run: ImportRun | None = None) -> list[Conversation]:
        stored = self._study.conversations
        last = stored.aggregate(last=Max("position"))["last"]
        made = [
            Conversation(
                study=self._study,
                key=key,
                match_key=match_key(key),
                position=position,
                turn_count=len(context.turns) + 1,
                turns=with_reply(context.turns, texts[context]),
                metadata=self._metadata(context),
                run=run,
            )
            for position, (context, key) in enumerate(
                self._ids(texts), 0 if last is None else last + 1
            )
        ]
        stored.bulk_create(made, batch_size=1000)
        if made and self._is_new:  # Only a system's arrival can change the order of a pair.
            turning.put_in_order(self._study)
            self._is_new = False
        return made

    def _ids(self, contexts: Iterable[Context]) -> Iterator[tuple[Context, str]]:
        """Give each context's reply the id CONTEXT_SYSTEM, with a number if that id is taken."""
        usual = {one: f"{one.key[:160]}_{self._system}" for one in contexts}
        stored = self._study.conversations.values_list("match_key", flat=True)
        taken = set(stored.filter(match_key__in=[*map(match_key, usual.values())]))
        for context, key in usual.items():
            numbers = count(2)
            while match_key(key) in taken:
                key = f"{usual[context]}_{next(numbers)}"
                taken.update(stored.filter(match_key=match_key(key)))
            taken.add(match_key(key))
            yield context, key

    def _metadata(self, context: Context) -> dict[str, str]:
        # Rename a context's field such as `model` to `model (context)`. Otherwise it would be read
        # as the name of the system that wrote the reply.
        inherited = {
            f"{name} (context)" if usual_value({name: value}, SYSTEM_NAMES) else name: value
            for name, value in context.metadata.items()
        }
        return inherited | {CONTEXT: context.key, self._field: self._system}


def unrated_references(study: Study) -> list[Context]:
    """List the contexts whose reference reply has not yet been stored as a conversation to rate."""
    every = study.conversations.values_list("metadata", flat=True).iterator()
    rated = (own for own in every if group_key(system_of(own)) == REFERENCE)
    keys = {match_key(usual_value(own, CONTEXT_NAMES)) for own in rated}
    return [one for one in study.contexts.exclude(reference="") if one.match_key not in keys]


@transaction.atomic
def add_references(study: Study, user: User | None = None) -> ImportRun:
    """Store the contexts' reference replies as conversations, so that they can be rated too.

    They are labelled as one more system. The change is recorded as an import, which can be undone.
    """
    locks.lock_study(study)
    if not (contexts := unrated_references(study)):
        raise Refusal("No context has a reference that is still to be added.")
    summary = f"{counted(len(contexts), 'conversation')} of the system {REFERENCE}."
    run = study.imports.create(file_name="The contexts' references", summary=summary, user=user)
    Replies(study, REFERENCE).add({one: one.reference for one in contexts}, run)
    run.relies_on.set({one.run_id for one in contexts if one.run_id})
    study.bump_revision(everything=True)
    return run


@transaction.atomic
def discard(assistant: Assistant) -> None:
    """Delete an assistant's replies and failures, unless ratings or other work depend on them."""
    study = assistant.study
    locks.lock_all_writes(study)
    if assistant.runs.filter(state__in=BaseJob.BUSY).exists():
        raise Refusal(f"{assistant} is running. Wait for it, or cancel it.")
    own = study.conversations.filter(generated__assistant=assistant).and_their_pairs()
    imported = Measurement.objects.filter(metric__study=study).exclude(run=None)
    obstacles = {
        "has been given to a rater": Q(submissions__isnull=False),
        "is in a sample": Q(drawn__isnull=False),
        "has notes or adjudicated gold": Q(notes__isnull=False) | Q(adjudications__isnull=False),
        "has been an example in the codebook": Q(is_example=True),
        "has imported data": Q(run__isnull=False) | Q(pk__in=imported.values("conversation")),
    }
    for what, condition in obstacles.items():
        if used := own.filter(condition).first():
            raise Refusal(f"The replies of {assistant} stay, because {used} {what}.")
    own.delete()
    turning.put_in_order(study)
    assistant.generated.all().delete()
    assistant.runs.all().delete()
    study.bump_revision(everything=True)
