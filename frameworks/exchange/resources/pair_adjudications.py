"""The adjudicated gold of a study that rates pairs, which a row names by its two conversations."""

from typing import Any

from django.db.models import QuerySet
from import_export.fields import Field

from frameworks.exchange.reading.table import plain
from frameworks.exchange.resources.adjudications import AdjudicationResource
from frameworks.exchange.resources.base import Effect, Row
from frameworks.models import Adjudication, Conversation
from frameworks.models.question_types import Preference
from frameworks.refusal import Refusal
from frameworks.wording import quoted


class PairAdjudicationResource(AdjudicationResource):
    """Reads a row as an `Adjudication` of one conversation, and then moves it to the pair."""

    versus = Field("versus")

    class Meta(AdjudicationResource.Meta):
        fields = (
            *("gold_set", "conversation", "versus", "dimension", "value", "reason"),
            *("adjudicator", "adjudicated_at"),
        )

    def get_queryset(self) -> QuerySet[Adjudication]:
        return super().get_queryset().select_related("conversation__first", "conversation__second")

    def dehydrate_conversation(self, one: Adjudication) -> str:
        return one.conversation.sides()[0].key

    def dehydrate_versus(self, one: Adjudication) -> str:
        return one.conversation.sides()[1].key

    def read_versus(self, text: str) -> Conversation:
        if not text:
            raise Refusal("The conversation that it is compared with is missing.")
        return self.read_conversation(text)

    def effect_of(self, instance: Any, row: Row) -> Effect:
        found = self._lookup.pairs.find(instance.conversation.pk, instance.versus.pk)
        if found.pk < 0:
            both = f"{quoted(instance.conversation.key)} and {quoted(instance.versus.key)}"
            raise Refusal(f"The study has no pair of {both}.")
        instance.conversation = self.study.items.get(pk=found.pk)
        self._is_turned = found.is_turned
        return super().effect_of(instance, row)

    def value_in(self, text: str, instance: Adjudication) -> float:
        key, answers = instance.dimension.key, instance.dimension.answers
        if (value := answers.value_of([plain(text)])) is None:
            raise Refusal(f"{quoted(text)} is no answer to {key}, which takes {answers.takes}.")
        return Preference.turned(value) if self._is_turned else value
