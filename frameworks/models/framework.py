"""A framework and its dimensions: the questions that raters answer."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from django.conf import settings
from django.db import models
from django.utils.translation import get_language

from frameworks.models.question_types import TYPES, Preference, QuestionType
from frameworks.models.sides import Sides


class Translatable:
    translations: Any

    @property
    def translated(self) -> Self:
        """A copy with its texts translated into the page's language. Never save the copy."""
        if not (fields := self.translations and self.translations.get(get_language())):
            return self
        shown = copy.copy(self)
        vars(shown).update(fields)
        return shown


class Framework(Translatable, models.Model):
    key = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=200)
    summary = models.TextField(blank=True)
    source = models.TextField(blank=True)
    wording = models.TextField(blank=True, help_text="Whose words the questions are in.")
    guidance = models.TextField(blank=True)
    translations = models.JSONField(default=dict, blank=True, help_text="Fields, by language.")
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    is_of_pairs = models.BooleanField(
        default=False,
        editable=False,
        help_text="Its questions are preferences. This saves rating pages a query.",
    )

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_by_turn(self) -> bool:
        return any(dimension.is_of_turns for dimension in self.dimensions.all())

    @property
    def controls(self) -> set[str]:
        """The kinds of control that its questions have on the rating page."""
        return {dimension.answers.control for dimension in self.dimensions.all()}

    @property
    def allows_not_applicable(self) -> bool:
        return any(dimension.allows_not_applicable for dimension in self.dimensions.all())


class Ends(NamedTuple):
    """The lowest and the highest point of a scale."""

    low: int
    high: int


class Dimension(Translatable, models.Model):
    class Speaker(models.TextChoices):
        SUPPORTER = "supporter"
        SEEKER = "seeker"
        BOTH = "both"

    class AskedOf(models.TextChoices):
        CONVERSATION = "conversation"
        TURN = "turn"
        BOTH = "both"

    framework = models.ForeignKey(Framework, models.CASCADE, related_name="dimensions")
    position = models.PositiveSmallIntegerField()
    key = models.SlugField(max_length=80)
    label = models.CharField(max_length=200)
    question = models.TextField()
    guidance = models.TextField(blank=True)
    example_low = models.TextField(blank=True)
    example_high = models.TextField(blank=True)
    type = models.CharField(max_length=12, default="scale", help_text="See `question_types`.")
    scale_min = models.SmallIntegerField(null=True)
    scale_max = models.SmallIntegerField(null=True)
    point_labels = models.JSONField(default=dict, blank=True)
    higher_is_worse = models.BooleanField(default=False)
    options = models.JSONField(
        default=list, blank=True, help_text="Each option's key, label and guidance, as shown."
    )
    option_keys = models.JSONField(
        default=list, blank=True, help_text="In the order of adding. Ratings store a place here."
    )
    speaker = models.CharField(max_length=12, choices=Speaker, default=Speaker.SUPPORTER)
    only_if = models.JSONField(
        default=dict, blank=True, help_text="The answers that it follows, by their dimension's key."
    )
    asked_of = models.CharField(max_length=12, choices=AskedOf, default=AskedOf.CONVERSATION)
    allows_not_applicable = models.BooleanField(default=False)
    allows_ties = models.BooleanField(default=True, help_text="For a preference.")
    translations = models.JSONField(default=dict, blank=True, help_text="Fields, by language.")

    examples: Sequence[Any] = ()  # Not stored here: `Study.worded` adds each study's examples.
    is_swapped: bool | None = None  # Not stored here: `seen` sets it for a rater's page.
    option_translations: Mapping[str, Any] = {}  # Set by `translated`, from `translations`.

    class Meta:
        ordering = ["framework_id", "position"]
        constraints = [
            models.UniqueConstraint(fields=["framework", "key"], name="one_dimension_a_key"),
            models.CheckConstraint(
                condition=models.Q(scale_min__lt=models.F("scale_max")), name="scale_rises"
            ),
        ]

    def __str__(self) -> str:
        return self.label

    def in_each_language(self, field: str) -> list[Any]:
        """List a field's value, such as the label, in each language that has one."""
        return [own[field] for own in (vars(self), *self.translations.values()) if own.get(field)]

    @property
    def is_of_turns(self) -> bool:
        return self.asked_of != self.AskedOf.CONVERSATION

    @property
    def is_of_whole(self) -> bool:
        return self.asked_of != self.AskedOf.TURN

    @property
    def answers(self) -> QuestionType:
        """The dimension's type of question, which says what its stored values mean."""
        return (TYPES[self.type] if self.is_swapped is None else Sides)(self)

    def seen(self, is_swapped: bool) -> "Dimension":
        """Return a copy of a preference whose answers are A and B, with `second` as A if swapped.

        Any other type of question is returned as it is. Never save the copy.
        """
        if not isinstance(self.answers, Preference):
            return self
        shown = copy.copy(self)
        shown.is_swapped = is_swapped
        return shown

    def is_asked_of(self, role: str) -> bool:
        """Tell whether the question is asked of each turn of the seeker, or of the supporter."""
        return self.is_of_turns and self.speaker in (role, self.Speaker.BOTH)

    def conditions(self, dimensions: Iterable["Dimension"]) -> list[tuple[str, list[str]]]:
        """Put `only_if` into words: each earlier question's label, with the answers it needs."""
        found = []
        for one in (one.translated for one in dimensions if one.key in self.only_if):
            answers, wanted = one.answers, self.only_if[one.key]
            values = (answers.value_of([own.key]) for own in answers.options if own.key in wanted)
            found.append((one.label, [answers.in_words(v) for v in values if v is not None]))
        return found

    @property
    def scale(self) -> Ends:
        """The ends of the scale. A category has none, so code that would average it fails here."""
        if self.scale_min is None or self.scale_max is None:
            raise TypeError(f"{self.key} has no scale.")
        return Ends(self.scale_min, self.scale_max)

    @property
    def points(self) -> list[tuple[int, str]]:
        """Each point of the scale with its label, which may be empty."""
        values = range(self.scale.low, self.scale.high + 1)
        return [(value, self.point_labels.get(str(value), "")) for value in values]


def asked_after(
    dimensions: Iterable[Dimension], values: Mapping[str, float | None]
) -> list[Dimension]:
    """Keep the dimensions whose `only_if` is met by these answers, which are by dimension's key.

    The answers are one rater's on one item: a turn, or the whole conversation. An answer to a
    question that is itself not asked meets no condition.
    """
    picked: dict[str, set[str]] = {}
    asked = []
    for one in dimensions:
        if all(picked.get(key, set()) & set(wanted) for key, wanted in one.only_if.items()):
            asked.append(one)
            if (value := values.get(one.key)) is not None:
                picked[one.key] = set(one.answers.keys_of(value))
    return asked
