"""Responses to questionnaires: finding which are due, and collecting and reading the answers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from frameworks.models import Chat, Conversation, Questionnaire, Rater, Response, Study, When
from frameworks.models.database import sql
from frameworks.studies.questionnaires.content import LONGEST_TEXT, Answers, Content, Item

_MOST_BUTTONS = 11  # 0 to 10 fits across a phone. On a longer scale, the number is typed.


class Due(NamedTuple):
    """A questionnaire that a rater has yet to answer, with the chat that it is about, if any."""

    questionnaire: Questionnaire
    chat: Chat | None


def unanswered(rater: Rater, when: When, chat: Chat | None = None) -> Due | None:
    """Return the first questionnaire for this moment that the rater has not answered, if any."""
    answered = rater.responses.filter(chat=chat).values("questionnaire")
    found = rater.study.questionnaires.filter(when=when).exclude(pk__in=answered).first()
    return Due(found, chat) if found else None


class AnswerForm(forms.Form):
    """The form for one questionnaire. Once it is valid, `answers` holds what to store."""

    def __init__(self, content: Content, data: Any = None) -> None:
        super().__init__(data)
        self.content = content
        for item in content.items.values():
            for name, field in _fields(item).items():
                field.required = not item.optional
                field.error_messages["required"] = _("This one still needs an answer")
                self.fields[name] = field

    @property
    def questions(self) -> list[tuple[Item, list[forms.BoundField]]]:
        return [(one, [self[name] for name in _names(one)]) for one in self.content.items.values()]

    def clean(self) -> None:
        self.answers: Answers = {}
        for item in self.content.items.values():
            given: list[Any] = [self.cleaned_data.get(name) for name in _names(item)]
            if all(one in (None, "") for one in given):
                continue
            if item.type != "ranking":
                is_text = item.type == "text"
                self.answers[item.key] = given[0].replace("\r\n", "\n") if is_text else given[0]
            elif set(given) == set(range(1, len(given) + 1)):
                self.answers[item.key] = [
                    o for _, o in sorted(zip(given, item.options, strict=True))
                ]
            else:
                self.add_error(_names(item)[0], _("Give each of these a different place."))


def _names(item: Item) -> list[str]:
    """List the names of an item's form fields. A ranking has a field for each option."""
    if item.type == "ranking":
        return [f"q-{item.key}-{at}" for at in range(len(item.options))]
    return [f"q-{item.key}"]


def _fields(item: Item) -> dict[str, forms.Field]:
    shown, names = item.translated, _names(item)
    field: forms.Field
    if item.type == "ranking":
        places = [("", "–"), *((str(n), str(n)) for n in range(1, len(names) + 1))]
        return {
            name: forms.TypedChoiceField(label=option, choices=places, coerce=int)
            for name, option in zip(names, shown["options"], strict=True)
        }
    if item.type == "choice":
        options = zip(item.options, shown["options"], strict=True)
        field = forms.ChoiceField(choices=list(options), widget=forms.RadioSelect)
    elif item.type == "scale" and len(item.points) > _MOST_BUTTONS:
        # A number is typed, because a slider would suggest a value before the rater has answered.
        low, high = item.points[0], item.points[-1]
        asks = _("Give a whole number from %(low)s to %(high)s.") % {"low": low, "high": high}
        field = forms.IntegerField(
            min_value=low,
            max_value=high,
            widget=forms.NumberInput({"class": "short"}),
            help_text=asks,
            error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), asks),
        )
    elif item.type == "scale":
        points = [(point, shown["labels"].get(str(point), "")) for point in item.points]
        field = forms.TypedChoiceField(choices=points, coerce=int, widget=forms.RadioSelect)
    elif item.type == "number":
        widget = forms.NumberInput({"class": "short"})
        field = forms.FloatField(min_value=item.min, max_value=item.max, widget=widget)
    else:
        area = forms.Textarea({"rows": 3, "dir": "auto"})
        field = forms.CharField(max_length=LONGEST_TEXT, widget=area)
    return {names[0]: field}


@transaction.atomic
def respond(
    questionnaire: Questionnaire, rater: Rater, chat: Chat | None, answers: Answers
) -> None:
    """Store the answers, unless the rater has answered already or the questions have changed."""
    sql.reload(rater, [])  # This locks the rater, so that a form sent twice is stored once.
    stored = Questionnaire.objects.filter(pk=questionnaire.pk).first()
    if not stored or stored.document != questionnaire.document:
        return
    if chat and not rater.chats.filter(pk=chat.pk, withdrawn_at=None).exists():
        return
    rater.responses.get_or_create(
        questionnaire=questionnaire, chat=chat, defaults={"answers": answers}
    )
    described = rater.chats.filter(pk=chat.pk) if chat else rater.chats.all()
    ended = described.exclude(conversation=None).values_list("conversation", flat=True)
    rater.study.bump_revision_of_fields(ended)


def answer_fields(
    study: Study, conversations: QuerySet[Conversation]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield (a conversation's primary key, answers by name) for each response that describes it.

    A response about a chat describes that chat's conversation. A response at intake or exit
    describes all of the participant's conversations.
    """
    contents = {one.pk: Content(one.document) for one in study.questionnaires.all()}
    chats = Chat.objects.filter(conversation__in=conversations)
    described: dict[tuple[int, int | None], list[int]] = defaultdict(list)
    for chat, rater, conversation in chats.values_list("pk", "rater", "conversation"):
        described[rater, chat].append(conversation)
        described[rater, None].append(conversation)
    responses = Response.objects.filter(questionnaire__in=contents, rater__in=chats.values("rater"))
    rows = responses.order_by("questionnaire", "pk")
    for pk, rater, chat, answers in rows.values_list("questionnaire", "rater", "chat", "answers"):
        for conversation in described.get((rater, chat), ()):
            yield conversation, contents[pk].fields(answers)
