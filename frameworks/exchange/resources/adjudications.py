"""A study's adjudicated gold: each value that a manager set by hand, with its reason."""

import re
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet, prefetch_related_objects
from import_export.fields import Field

from frameworks.exchange.exports.ratings import as_cell, stamp
from frameworks.exchange.imports.ratings import codes
from frameworks.exchange.imports.ratings.values import unambiguous
from frameworks.exchange.problems import Problem
from frameworks.exchange.reading.numbers import whole_number_in
from frameworks.exchange.reading.table import plain
from frameworks.exchange.resources.base import NEW, REPLACED, UNCHANGED, Effect, Row, StudyResource
from frameworks.models import WHOLE, Adjudication, Conversation, Dimension, GoldSet, match_key
from frameworks.refusal import Refusal
from frameworks.studies import adjudication
from frameworks.wording import listed, quoted


class AdjudicationResource(StudyResource):
    gold_set = Field("gold_set")
    conversation = Field("conversation", "conversation_id")
    dimension = Field("dimension")
    turn = Field("turn")
    value = Field("value")
    reason = Field("reason")
    # An imported value is recorded under the manager who imports it, whatever the file says.
    adjudicator = Field("user__username", readonly=True)
    adjudicated_at = Field(readonly=True)

    other_headers = {"conversation": "conversation_id", "id": "conversation_id"}

    class Meta:
        model = Adjudication
        name = "Adjudicated gold"
        fields = (
            *("gold_set", "conversation", "dimension", "turn", "value", "reason"),
            *("adjudicator", "adjudicated_at"),
        )

    def optional_columns(self) -> list[str]:
        return [] if self.study.framework.is_by_turn else ["turn"]

    def get_queryset(self) -> QuerySet[Adjudication]:
        return (
            self._current()
            .select_related("gold_set", "conversation", "dimension", "user")
            .defer("conversation__turns")
            .order_by("gold_set_id", "conversation__position", "turn", "dimension__position")
        )

    def dehydrate_dimension(self, one: Adjudication) -> str:
        return one.dimension.key

    def dehydrate_turn(self, one: Adjudication) -> int | None:
        return None if one.turn == WHOLE else one.turn

    def dehydrate_value(self, one: Adjudication) -> float | str:
        return as_cell(one.dimension.answers, one.value)

    def dehydrate_adjudicated_at(self, one: Adjudication) -> str:
        return stamp(str(one.created_at))

    def before_import(self, dataset: Any, **kwargs: Any) -> None:
        super().before_import(dataset, **kwargs)
        prefetch_related_objects([self.study.framework], "dimensions")
        self._dimensions = {one.key: one for one in self.study.framework.dimensions.all()}
        names = ((name, d) for d in self._dimensions.values() for name in (d.key, d.label))
        self._dimensions_by_name = unambiguous(names)
        self._gold_sets = {match_key(one.name): one for one in self.study.gold_sets.all()}
        self._stored = {_item(one): one for one in self._current()}
        self._conversations: dict[int, Conversation] = {}
        # A spreadsheet turns the id 007 into 7. This maps 7 back to 007, for a warning.
        self._padded_ids = {
            key.lstrip("0"): key for key in self._lookup.numbers if re.fullmatch(r"0\d+", key)
        }

    def read_gold_set(self, text: str) -> GoldSet:
        if (gold_set := self._gold_sets.get(match_key(text))) is None:
            raise Refusal(
                f"The study has no gold set {quoted(text)}. "
                f"It has {listed(self._gold_sets) or 'none'}. You can make one under Settings."
            )
        return gold_set

    def read_conversation(self, text: str) -> Conversation:
        pk = self._lookup.find(text)
        if pk not in self._conversations:
            self._conversations[pk] = conversation = self.study.conversations.get(pk=pk)
            if padded := self._padded_ids.get(conversation.key):
                self.outcome.warnings.append(
                    f"The study has both {quoted(conversation.key)} and {quoted(padded)}. "
                    "Check that a spreadsheet has not dropped the zeros from an id."
                )
        return self._conversations[pk]

    def read_dimension(self, text: str) -> Dimension:
        """Find a dimension by its key or label, ignoring case and spacing. An exact key wins."""
        dimension = self._dimensions.get(text) or self._dimensions_by_name.get(plain(text))
        if dimension is None:
            known = listed(self._dimensions)
            raise Refusal(f"There is no dimension {quoted(text)}. There are {known}.")
        return dimension

    def read_turn(self, text: str) -> int:
        if text in ("", "NA"):  # R writes an empty cell as NA.
            return WHOLE
        if (turn := _whole_number(text)) < 1:
            raise Refusal("Turns count from 1. For the whole conversation, leave the turn empty.")
        return turn

    def read_value(self, text: str) -> str:
        """Return the text as it is. `effect_of` reads it, once the row's dimension is known."""
        if not text:
            raise Refusal("The value is empty. An import cannot take gold back.")
        return text

    def read_reason(self, text: str) -> str:
        return text.replace("\r\n", "\n")

    def effect_of(self, instance: Adjudication, row: Row) -> Effect:
        try:
            instance.value = self.value_in(str(instance.value), instance)
        except Refusal as refusal:  # The library's own error names the column.
            raise ValidationError({"value": str(refusal)}) from refusal
        self._check_turn(instance)
        adjudication.check_one(instance)
        self.refuse_repeat(_item(instance), row, "Gold for this conversation and dimension")
        if (stored := self._stored.get(_item(instance))) is None:
            return Effect(NEW)
        if stored.value != instance.value:
            was = as_cell(instance.dimension.answers, stored.value)
            return Effect(REPLACED, f"The value was {was}.", stored.pk)
        if stored.reason != instance.reason:
            return Effect(REPLACED, f"The reason was {quoted(stored.reason)}.", stored.pk)
        return Effect(UNCHANGED)

    def value_in(self, text: str, instance: Adjudication) -> float:
        dimension = instance.dimension
        if dimension.answers.has_mean:
            return float(_whole_number(text))
        if (value := codes.read_code(text, dimension)) is None:
            takes = dimension.answers.takes
            raise Refusal(f"{quoted(text)} is no answer to {dimension.key}, which takes {takes}.")
        return value

    def store(self, instances: list[Adjudication], user: User) -> None:
        replaced = [pk for row in self.outcome.rows if (pk := row.effect.replaced_pk)]
        adjudication.adjudicate_many(self.study, instances, replaced, user)

    def after_import(self, dataset: Any, result: Any, **kwargs: Any) -> None:
        """Let the preview show what storing would refuse, by storing the rows and rolling back.

        Whether a question is asked can depend on other rows, so a row cannot be checked alone.
        """
        has_conditions = any(one.only_if for one in self._dimensions.values())
        if kwargs["dry_run"] and has_conditions and not self.outcome.problems:
            try:
                with transaction.atomic():
                    self.store(self._to_store, kwargs["user"])
                    transaction.set_rollback(True)
            except Refusal as refusal:
                self.outcome.problems.add(Problem(str(refusal)))
        super().after_import(dataset, result, **kwargs)

    def _check_turn(self, one: Adjudication) -> None:
        """Refuse a turn that does not fit the dimension or the conversation, and say why.

        `adjudication.check_one` refuses it too, but does not give the reason.
        """
        if one.turn == WHOLE:
            if not one.dimension.is_of_whole:
                raise Refusal(f"{one.dimension.label} is rated for each turn. Give the turn.")
        elif one.dimension.is_of_turns:
            self._lookup.check_turn(one.conversation_id, one.turn, one.dimension)
        else:
            raise Refusal(
                f"{one.dimension.label} is rated for the whole conversation. Leave the turn empty."
            )

    def _current(self) -> QuerySet[Adjudication]:
        return Adjudication.objects.filter(gold_set__study=self.study, ended_at=None)


def _item(one: Adjudication) -> tuple[int, ...]:
    return one.gold_set_id, one.conversation_id, one.dimension_id, one.turn


def _whole_number(text: str) -> int:
    if (found := whole_number_in(text)) is None:
        raise Refusal(f"{quoted(text)} is not a whole number.")
    return found
