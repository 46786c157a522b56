"""A study's answers to its questionnaires, with a row for each answer."""

from typing import Any

from django.contrib.auth.models import User
from import_export.fields import Field

from frameworks.exchange.exports.records import answers_layout
from frameworks.exchange.exports.selection import Selection
from frameworks.exchange.imports.answer_cells import read_answer
from frameworks.exchange.resources.base import (
    LEFT_OUT,
    NEW,
    REPLACED,
    UNCHANGED,
    Effect,
    Row,
    StudyResource,
)
from frameworks.models import Chat, Questionnaire, Rater, Removal, Response, match_key
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import raters
from frameworks.studies.questionnaires.content import Content, written
from frameworks.wording import listed, quoted


class AnswerResource(StudyResource):
    """Reads each row as an unsaved `Response`, with the added attributes `item` and `value`."""

    rater = Field("rater")
    chat = Field("chat", "conversation_id")
    questionnaire = Field("questionnaire")
    item = Field("item")
    value = Field("value")

    other_headers = {"conversation": "conversation_id", "participant": "rater", "answer": "value"}
    # Higher than the default, because these rows are quick to import and each person has dozens.
    most_rows = 20_000

    class Meta:
        model = Response
        name = "Answers"
        fields = ("rater", "chat", "questionnaire", "item", "value")

    def get_queryset(self) -> Any:
        _, *rows = answers_layout(Selection([self.study]))
        return [dict(zip(self.Meta.fields, row, strict=False)) for row in rows]

    def optional_columns(self) -> list[str]:
        return ["conversation_id"]

    def before_import(self, dataset: Any, **kwargs: Any) -> None:
        super().before_import(dataset, **kwargs)
        study = self.study
        # Lock the raters, since one of them may be submitting answers right now.
        locks.lock_raters(study.raters.all())
        self._raters = list(study.raters.all())
        removals = Removal.objects.in_study(study).filter(kind=Removal.Kind.ANSWERS)
        uids = {one.subject for one in removals}
        self._took_everything_back = {one.name for one in self._raters if str(one.uid) in uids}
        chats = Chat.objects.filter(rater__study=study, withdrawn_at=None)
        self._chats = {match_key(chat.key): chat for chat in chats}
        self._questionnaires = {one.key: one for one in study.questionnaires.all()}
        self._contents = {one.pk: Content(one.document) for one in self._questionnaires.values()}
        self._stored = {_subject(one): one for one in Response.objects.filter(rater__study=study)}

    def why_taken_back(self, row: Row) -> str:
        if match_key(row["rater"]) in self._took_everything_back:
            return "Their answers were deleted."
        return super().why_taken_back(row)

    def read_rater(self, text: str) -> Rater:
        return raters.among(self._raters, [text], "The study")[0]

    def read_chat(self, text: str) -> Chat | None:
        if (chat := self._chats.get(match_key(text))) is None and text not in ("", "NA"):
            raise Refusal(f"The study has no chat {quoted(text)}.")
        return chat

    def read_questionnaire(self, text: str) -> Questionnaire:
        if (found := self._questionnaires.get(text.casefold())) is None:
            known = listed(self._questionnaires) or "none"
            raise Refusal(f"The study has no questionnaire {quoted(text)}. It has {known}.")
        return found

    def read_item(self, text: str) -> str:
        return text.casefold()

    def effect_of(self, instance: Any, row: Row) -> Effect:
        content = self._contents[instance.questionnaire_id]
        if instance.item in content.scores:
            return Effect(LEFT_OUT, "A score is calculated from its items.")
        if instance.item not in content.items:
            raise Refusal(
                f"{instance.questionnaire} has no item {quoted(instance.item)}. "
                f"It has {listed(content.items)}."
            )
        _check_chat(instance)
        if (answer := read_answer(instance.value, content.items[instance.item])) is None:
            return Effect(LEFT_OUT, "It has no answer.")
        self.refuse_repeat((_subject(instance), instance.item), row, "This answer")
        instance.value, stored = answer, self._stored.get(_subject(instance))
        if stored is None or instance.item not in stored.answers:
            return Effect(NEW)
        if (old := stored.answers[instance.item]) == answer:
            return Effect(UNCHANGED)
        return Effect(REPLACED, f"It was {quoted(written(old))}.", stored.pk)

    def store(self, instances: list[Any], user: User) -> None:
        changed = {}
        for one in instances:
            response = changed[_subject(one)] = self._stored.setdefault(_subject(one), one)
            response.answers = (response.answers or {}) | {one.item: one.value}
        for response in changed.values():
            response.save()
        self.study.bump_revision(everything=self.study.has_chats)


def _subject(one: Response) -> tuple[int, int, int | None]:
    return one.questionnaire_id, one.rater_id, one.chat_id


def _check_chat(one: Response) -> None:
    if one.questionnaire.is_about_a_chat and not one.chat:
        raise Refusal(f"{one.questionnaire} is about a chat. Give its conversation_id.")
    if one.chat and not one.questionnaire.is_about_a_chat:
        raise Refusal(f"{one.questionnaire} is about a person. Leave the conversation_id empty.")
    if one.chat and one.chat.rater_id != one.rater_id:
        raise Refusal(f"The chat {one.chat} is not one of {one.rater}’s.")
