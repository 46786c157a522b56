"""The rating form: reading and validating one rater's answers to one conversation."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from frameworks.models import Conversation, Dimension, Study
from frameworks.models.question_types import SEPARATOR
from frameworks.rating import quotes, saving
from frameworks.rating.questions import (
    Question,
    dimensions_on,
    question_named,
    questions_on,
    scale_of,
    unasked_keys,
)
from frameworks.rating.saving import Work, questions_changed

# A reason for skipping is stored in English, and shown in the rater's language.
OTHER_REASON = gettext_noop("Another reason, given in my comment")
SKIP_REASONS = (
    gettext_noop("It is too upsetting"),
    gettext_noop("The text is incomplete or unreadable"),
    gettext_noop("I do not know the language"),
    gettext_noop("The questions do not fit it"),
    OTHER_REASON,
)
NOT_APPLICABLE = "na"
# Without JavaScript, the server cannot tell whether a rater is still at the page. So one visit adds
# at most this many seconds to the time that they took.
_LONGEST_VISIT = 600


def flattened(posted: QueryDict) -> dict[str, str]:
    """Return a form's fields as single texts. The keys of a question's ticked boxes are joined."""
    return {
        name: SEPARATOR.join(values) if name.startswith("q-") else values[-1]
        for name, values in posted.lists()
    }


class RatingForm(forms.Form):
    """One rater's answers to one conversation.

    The `action` decides what is required: every answer to submit, a reason to skip, and nothing for
    a draft.

    An answer is a field such as `q-depth-4`, or an entry of that name in the JSON of the field
    `answers`, which avoids the limit on a request's number of fields. An empty entry there is an
    answer that the rater has cleared. For a draft, the page's script sends only what has changed.
    """

    action = forms.ChoiceField(choices=[(a, a) for a in ("submit", "skip", "draft", "discard")])
    version = forms.IntegerField(min_value=0)
    codebook = forms.IntegerField(min_value=1, required=False)
    seconds = forms.FloatField(min_value=0, max_value=10**7, required=False)
    opened = forms.FloatField(required=False)
    skip_reason = forms.ChoiceField(choices=[(r, r) for r in SKIP_REASONS], required=False)
    comment = forms.CharField(required=False)
    sent = forms.RegexField(saving.SENT_PATTERN, required=False)

    def __init__(
        self,
        study: Study,
        conversation: Conversation,
        dimensions: Sequence[Dimension],
        data: Mapping[str, Any],
    ) -> None:
        # Django would copy the fields for each form, which takes longer than to validate them.
        shared, self.base_fields = self.base_fields, {}  # type: ignore[misc]
        super().__init__(data)
        self.fields = shared
        self._study, self._conversation = study, conversation
        self._dimensions = dimensions_on(conversation, dimensions)
        self._by_key = {one.key: one for one in self._dimensions}
        self._types = {one.key: one.answers for one in self._dimensions}
        self._is_submit = data.get("action") == "submit"
        self._answers: dict[str, float | None] = {}
        self._cleared: set[str] = set()
        self._refused: set[str] = set()  # the keys of the questions with an invalid answer
        self._quotes: list[quotes.Picked] = []
        self._unfound: dict[str, str] = {}

    @cached_property
    def questions(self) -> list[Question]:
        return questions_on(self._conversation, self._dimensions)

    def clean_skip_reason(self) -> str:
        reason: str = self.cleaned_data["skip_reason"]
        if self.data.get("action") == "skip" and not reason:
            raise forms.ValidationError(_("Choose a reason for skipping."))
        return reason

    def clean_comment(self) -> str:
        comment: str = self.cleaned_data["comment"].replace("\r\n", "\n")
        if len(comment) > (most := settings.ATTUNE_MAX_COMMENT_LENGTH):
            message = _("The comment is over %(most)s characters. Shorten it.")
            raise forms.ValidationError(message % {"most": f"{most:,}"})
        return comment

    def clean(self) -> None:
        # The form's `scales` field lists the scales that the page showed. An answer on a scale that
        # has changed since then is dropped, because its number may now mean something else.
        scales = {one.key: scale_of(one) for one in self._dimensions}
        shown = set(self.data.get("scales", "").split() or scales.values())
        if shown != set(scales.values()):
            self.add_error(None, questions_changed())
        unchanged = {key: one for key, one in self._by_key.items() if scales[key] in shown}
        for name, given in self._answer_fields().items():
            if question := question_named(name.removeprefix("q-"), self._conversation, unchanged):
                self._read_answer(question, given)
        is_other = (
            self.data.get("action") == "skip" and self.data.get("skip_reason") == OTHER_REASON
        )
        if is_other and self.cleaned_data.get("comment") == "":
            self.add_error(None, _("Write your reason as a comment."))
        if self._study.quoting != Study.Quotes.OFF:
            self._read_quotes()
        if self._is_submit:
            self._require_all([q for q in self.questions if q.dimension.key in unchanged])

    @property
    def work(self) -> Work:
        """The valid answers, comment and quotes, even if another part of the form is invalid."""
        self.is_valid()
        data = self.cleaned_data
        visit = (
            min(max(time.time() - data["opened"], 0), _LONGEST_VISIT) if data.get("opened") else 0
        )
        return Work(
            answers=self._answers,
            comment=data.get("comment", self.data.get("comment", "").replace("\0", "")),
            quotes=quotes.in_order(self._quotes),
            unfound=self._unfound,
            sent=data.get("sent", ""),
            touched=set(self.data["touched"].split()) if "touched" in self.data else None,
            version=data.get("version", -1),
            codebook=data.get("codebook") or 0,
            dimensions=self._dimensions,
            cleared=self._cleared,
            seconds=(data.get("seconds") or 0) + visit,
        )

    def _answer_fields(self) -> dict[str, str]:
        try:
            packed = json.loads(self.data.get("answers") or "{}")
        except (ValueError, RecursionError):
            packed = None
        if not isinstance(packed, dict) or not all(isinstance(v, str) for v in packed.values()):
            self.add_error(None, questions_changed())
            packed = {}
        self._cleared = {name.removeprefix("q-") for name, given in packed.items() if not given}
        own = {name: given for name, given in self.data.items() if name.startswith("q-")}
        return packed | own

    def _read_answer(self, question: Question, given: str) -> None:
        if not given:
            return
        self._cleared.discard(question.key)
        answers = self._types[question.dimension.key]
        if given == NOT_APPLICABLE and question.dimension.allows_not_applicable:
            self._answers[question.key] = None
        elif (value := answers.value_of(given.split(SEPARATOR))) is not None:
            self._answers[question.key] = value
        else:
            self._refused.add(question.key)
            self._refuse(
                _("%(question)s needs an answer on its scale.")
                if answers.has_mean
                else _("%(question)s has an unknown option, or options that exclude each other."),
                question,
            )

    def _require_all(self, questions: list[Question]) -> None:
        """Require an answer, and any quote, for each question that is asked. Drop the others'."""
        unasked = unasked_keys(self._dimensions, self._answers, {q.turn for q in self.questions})
        self._answers = {key: value for key, value in self._answers.items() if key not in unasked}
        self._quotes = [quote for quote in self._quotes if quote["question"] not in unasked]
        excused, supported = unasked | self._refused, {quote["question"] for quote in self._quotes}
        for question in questions:
            if question.key not in self._answers and question.key not in excused:
                self._refuse(_("%(question)s needs an answer."), question)
        if self._study.quoting != Study.Quotes.REQUIRED:
            return
        for question in questions:
            answers, value = self._types[question.dimension.key], self._answers.get(question.key)
            is_present = value is not None and answers.keys_of(value) != [answers.absence]
            if is_present and question.key not in supported:
                self._refuse(_("%(question)s needs a quote."), question)

    def _read_quotes(self) -> None:
        """Read the quotes, which the page's script sends as JSON.

        Without the script, a rater adds a quote by typing its words, and removes one by ticking it.
        """
        turns, listed = self._conversation.turns, self.data.get("quotes")
        try:
            sent = quotes.read(listed, turns, {q.key for q in self.questions}) if listed else []
        except ValueError:
            sent = []
            self.add_error(None, _("Your quotes do not fit this text. Select them again."))
        self._quotes = [q for at, q in enumerate(sent) if f"unquote-{at}" not in self.data]
        for name in [name for name in self.data if name.startswith("words-")]:
            question = question_named(name.removeprefix("words-"), self._conversation, self._by_key)
            if question and (words := self.data[name].strip()):
                if quote := quotes.found(question.key, words, turns, question.turn):
                    self._quotes.append(quote)
                else:
                    self._unfound[question.key] = words
                    self._refuse(_("The quote for %(question)s is not in the text."), question)

    def _refuse(self, message: str, question: Question) -> None:
        self.add_error(None, message % {"question": question.title})
