"""Making and changing an assistant, and writing the messages that it is sent.

Once an assistant has been used, its model and prompt never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from django.conf import settings
from django.db import transaction

from frameworks.llm import destinations, endpoints
from frameworks.models import Assistant, Study, Turn, match_key
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.storable import is_storable
from frameworks.studies.chat_settings import record_opening
from frameworks.studies.fields import MOST_GROUPS, group_key
from frameworks.studies.replies import Messages, as_messages
from frameworks.wording import listed, quoted

_LONGEST_PROMPT = 50_000
_EARLIER = "The person's first {} messages are from earlier chats. The present chat follows them."


def shipped_prompt(name: str) -> str:
    """Return the text of a prompt that comes with Attune: `plain` or `empathic`."""
    return (settings.ASSETS_DIR / "fixtures" / "prompts" / f"{name}.txt").read_text("utf-8").strip()


@dataclass
class Recipe:
    """The settings from which an assistant is made."""

    endpoint: str
    model: str
    prompt: str
    remembers: bool = False
    temperature: float | None = None
    max_tokens: int = 2000

    @classmethod
    def of(cls, assistant: Assistant) -> "Recipe":
        return cls(**{field.name: getattr(assistant, field.name) for field in fields(cls)})

    def check(self) -> None:
        self.prompt = self.prompt.replace("\r\n", "\n").strip()
        if len(self.prompt) > _LONGEST_PROMPT or not is_storable(self.prompt):
            raise Refusal(f"A prompt is text of at most {_LONGEST_PROMPT:,} characters.")
        endpoints.check_model_name(self.model)
        if not 0 <= (self.temperature or 0) <= 2:
            raise Refusal("Give a temperature from 0 to 2.")
        if not 16 <= self.max_tokens <= 200_000:
            raise Refusal("Give max tokens from 16 to 200,000.")


def named(study: Study, name: str) -> Assistant:
    known = {one.name: one for one in study.assistants.all()}
    if (found := known.get(match_key(name.strip()))) is None:
        raise Refusal(
            f"The study {study.slug} has no assistant {quoted(name)}. "
            f"It has {listed(known) or 'none yet'}."
        )
    return found


def endpoint_of(assistant: Assistant) -> endpoints.Endpoint:
    """Return the assistant's endpoint, or refuse if its host has changed since it was saved.

    Participants were told which host gets their messages.
    """
    endpoint = endpoints.named(assistant.endpoint)
    if endpoint.host != assistant.host:
        raise Refusal(
            f"The endpoint {endpoint.name} has moved from {assistant.host} to {endpoint.host}. "
            f"To send words there, save the assistant {assistant} again."
        )
    return endpoint


def clean_name(name: str) -> str:
    name = match_key(name.strip())
    if not (0 < len(name) <= 80 and name.isprintable()):
        raise Refusal(f"{quoted(name)} cannot name an assistant: use 1 to 80 characters.")
    return name


@transaction.atomic
def save(study: Study, name: str, recipe: Recipe, stored: Assistant | None = None) -> Assistant:
    """Make an assistant, or change the `stored` one.

    If the assistant is in use, only `max_tokens` can change. Saving also records the endpoint's
    present host, which is how a manager accepts that the endpoint has moved.
    """
    locks.lock_study(study)
    recipe.check()
    name, others = clean_name(name), study.assistants.exclude(pk=stored.pk if stored else 0)
    if twin := next((one for one in others if group_key(one.name) == group_key(name)), None):
        raise Refusal(f"This study already has an assistant {twin}. Choose another name.")
    if len(others) >= MOST_GROUPS:
        raise Refusal(f"A study can compare at most {MOST_GROUPS} assistants.")
    given = vars(recipe) | {"name": name}
    assistant = study.assistants.get(pk=stored.pk) if stored else Assistant(study=study)
    changed = [key for key, value in given.items() if value != getattr(assistant, key)]
    if stored and (fixed := [key for key in changed if key != "max_tokens"]):
        if assistant.is_used:
            raise Refusal(
                f"The assistant {assistant} is in use, so its {listed(fixed)} cannot change: its "
                "old and new replies would mix. Make another assistant."
            )
        assistant.refused, assistant.thinks_unmarked = [], None
        assistant.runs.all().delete()
        assistant.generated.all().delete()  # Only failures are left, made with the old settings.
    before = assistant.endpoint, assistant.host
    vars(assistant).update(given, host=endpoints.named(recipe.endpoint).host)
    destinations.require_within_limit(study, recipe.endpoint)
    assistant.save()
    if before != (assistant.endpoint, assistant.host):
        record_opening(study, assistant)
    study.bump_revision()
    return assistant


@transaction.atomic
def set_takes_new(assistant: Assistant, takes_new: bool) -> None:
    """Start or stop giving the assistant to new participants."""
    study = assistant.study
    study.require_open()
    if takes_new:
        destinations.require_within_limit(study, assistant.endpoint)
    own = study.assistants.filter(pk=assistant.pk, takes_new=not takes_new).exclude(endpoint="")
    if own.update(takes_new=takes_new) and takes_new:
        record_opening(study, assistant)


@transaction.atomic
def delete(assistant: Assistant) -> None:
    locks.lock_study(assistant.study)
    if assistant.is_used:
        raise Refusal(f"The assistant {assistant} is in use, so it stays.")
    assistant.delete()
    assistant.study.bump_revision()


def messages_for(
    assistant: Assistant, turns: Sequence[Turn], earlier: Sequence[Turn] = ()
) -> Messages:
    """Write the assistant's prompt, the turns of any `earlier` chats and `turns` as messages."""
    before, present = as_messages(earlier), as_messages(turns)
    before = before[: len(before) // 2 * 2]  # Drop a last message that got no reply.
    prompt = "\n\n".join(
        filter(None, [assistant.prompt, _EARLIER.format(len(before) // 2) if before else ""])
    )
    return [*([{"role": "system", "content": prompt}] if prompt else []), *before, *present]
