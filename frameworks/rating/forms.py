"""The rating form: reading and validating one rater's answers to one conversation."""

import time
from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from frameworks.models import Conversation, Study
from frameworks.rating import quotes, saving
from frameworks.rating.questions import Question, scale_of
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


class RatingForm(forms.Form):
    """One rater's answers to one conversation.

    The `action` decides what is required: every answer to submit, a reason to skip, and nothing for
    a draft.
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
        self, study: Study, conversation: Conversation, questions: Sequence[Question], data: Any
    ) -> None:
        super().__init__(data)
        self._study, self._turns, self.questions = study, conversation.turns, questions
        self._scales = {scale_of(question.dimension) for question in questions}
        self._is_submit = data.get("action") == "submit"
        self.fields["skip_reason"].required = data.get("action") == "skip"
        self.fields["skip_reason"].error_messages["required"] = _("Choose a reason for skipping.")
        self._answers: dict[str, float | None] = {}
        self._quotes: list[quotes.Picked] = []
        self._unfound: dict[str, str] = {}

    def clean_comment(self) -> str:
        comment: str = self.cleaned_data["comment"].replace("\r\n", "\n")
        if len(comment) > (most := settings.ATTUNE_MAX_COMMENT_LENGTH):
            message = _("The comment is over %(most)s characters. Shorten it.")
            raise forms.ValidationError(message % {"most": f"{most:,}"})
        return comment

    def clean(self) -> None:
        # The form's `scales` field lists the scales that the page showed. An answer on a scale that
        # has changed since then is dropped, because its number may now mean something else.
        shown = set(self.data.get("scales", "").split()) or self._scales
        if shown != self._scales:
            self.add_error(None, questions_changed())
        for question in self.questions:
            if scale_of(question.dimension) in shown:
                self._read_answer(question)
        is_other = (
            self.data.get("action") == "skip" and self.data.get("skip_reason") == OTHER_REASON
        )
        if is_other and self.cleaned_data.get("comment") == "":
            self.add_error(None, _("Write your reason as a comment."))
        if self._study.quotes != Study.Quotes.OFF:
            self._read_quotes()
        if self._is_submit and self._study.quotes == Study.Quotes.REQUIRED:
            supported = {quote["question"] for quote in self._quotes}
            for question in self.questions:
                answer = self._answers.get(question.key)
                is_present = answer is not None and answer > question.dimension.scale.low
                if is_present and question.key not in supported:
                    self._refuse(_("%(question)s needs a quote."), question)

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
            touched=self.data["touched"].split() if "touched" in self.data else None,
            version=data.get("version", -1),
            codebook=data.get("codebook") or 0,
            scales=self._scales,
            seconds=(data.get("seconds") or 0) + visit,
        )

    def _read_answer(self, question: Question) -> None:
        given, dimension = self.data.get(f"q-{question.key}", ""), question.dimension
        if given == NOT_APPLICABLE and dimension.allows_not_applicable:
            self._answers[question.key] = None
        elif given in map(str, range(dimension.scale.low, dimension.scale.high + 1)):
            self._answers[question.key] = float(given)
        elif given:
            self._refuse(_("%(question)s needs an answer on its scale."), question)
        elif self._is_submit:
            self._refuse(_("%(question)s needs an answer."), question)

    def _read_quotes(self) -> None:
        """Read the quotes, which the page's script sends as JSON.

        Without the script, a rater adds a quote by typing its words, and removes one by ticking it.
        """
        keys = {question.key for question in self.questions}
        try:
            sent = quotes.read(self.data.get("quotes", ""), self._turns, keys)
        except ValueError:
            sent = []
            self.add_error(None, _("Your quotes do not fit this text. Select them again."))
        self._quotes = [q for at, q in enumerate(sent) if f"unquote-{at}" not in self.data]
        for question in self.questions:
            if words := self.data.get(f"words-{question.key}", "").strip():
                if quote := quotes.found(question.key, words, self._turns, question.turn):
                    self._quotes.append(quote)
                else:
                    self._unfound[question.key] = words
                    self._refuse(_("The quote for %(question)s is not in the text."), question)

    def _refuse(self, message: str, question: Question) -> None:
        self.add_error(None, message % {"question": question.title})
