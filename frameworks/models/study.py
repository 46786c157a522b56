"""A study and its settings, and the revisions by which open reports follow its changes."""

import uuid
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from django.db import models
from django.db.models.functions import Least

from frameworks.models.codebook import Codebook
from frameworks.models.database import sql
from frameworks.models.framework import Dimension, Framework
from frameworks.refusal import Refusal
from frameworks.wording import listed, quoted

if TYPE_CHECKING:
    from frameworks.models.conversation import ConversationQuerySet


class StudyQuerySet(models.QuerySet["Study"]):
    def named(self, slug: str) -> "Study":
        study = self.select_related("framework").filter(slug=slug).first()
        if study is None:
            known = listed(self.values_list("slug", flat=True))
            hint = f"The studies are {known}." if known else "Make one with create_study."
            raise Refusal(f"There is no study {quoted(slug)}. {hint}")
        return study

    def combined(self, slugs: Iterable[str] = ()) -> list["Study"]:
        """Return the studies for a combined report or export. The default is all but the demo."""
        named = [self.named(slug) for slug in dict.fromkeys(slugs)]
        return named or list(self.exclude(source=Study.Source.DEMO).select_related("framework"))


class Study(models.Model):
    class Source(models.TextChoices):
        OWN = "own"
        PUBLISHED = "published"
        DEMO = "demo"

    class State(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    class Quotes(models.TextChoices):
        OFF = "off"
        OPTIONAL = "optional"
        REQUIRED = "required"

    RESULTS_DEMO = "demo_results"
    USUAL_NOTE = "These conversations are about personal troubles, and some may be upsetting."

    slug = models.SlugField(max_length=80, unique=True)
    former_slugs = models.JSONField(default=list, editable=False, help_text="They lead here too.")
    # Caches are keyed by this, since a deleted study's slug and primary key can be reused.
    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=200)
    framework = models.ForeignKey(Framework, models.PROTECT, related_name="studies")
    source = models.CharField(max_length=12, choices=Source, default=Source.OWN)
    state = models.CharField(max_length=12, choices=State, default=State.OPEN)
    description = models.TextField(blank=True)
    guidelines = models.TextField(blank=True)
    content_note = models.TextField(blank=True, default=USUAL_NOTE)
    consent = models.TextField(blank=True, help_text="Raters must agree to this, if there is any.")
    contact = models.CharField(max_length=200, blank=True, help_text="Whom raters can ask.")
    quotes = models.CharField(max_length=8, choices=Quotes, default=Quotes.OFF)
    margin = models.FloatField(default=0.1, help_text="How far below the panel is still its level.")
    primary_dimension = models.CharField(
        max_length=80, blank=True, help_text="The key of the one that claims lead with, if any."
    )
    revision = models.PositiveBigIntegerField(default=0, editable=False)
    with_text = models.PositiveIntegerField(
        default=0,
        editable=False,
        help_text="Counted by `bump_revision`, since every rating page shows it.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    # Where its conversations came from, and where they may go
    copied_from = models.JSONField(
        default=list,
        editable=False,
        help_text="The uids of the studies that its conversations came through.",
    )
    endpoints = models.JSONField(
        null=True, editable=False, help_text="The only ones that may get its text. Empty for any."
    )

    # The codebook and rounds
    codebook_number = models.PositiveIntegerField(default=1, editable=False)
    has_examples = models.BooleanField(default=False, editable=False)
    previous_round = models.ForeignKey(
        "self", models.SET_NULL, null=True, editable=False, related_name="next_rounds"
    )

    # Whether the study has chats, and an intake questionnaire. These are stored here to save two
    # queries on every rating page.
    has_chats = models.BooleanField(db_default=False, default=False, editable=False)
    has_intake = models.BooleanField(db_default=False, default=False, editable=False)

    # Practice and qualification
    practice = models.JSONField(default=list, blank=True, help_text="Conversations' match keys.")
    qualification_size = models.PositiveSmallIntegerField(default=0, help_text="0 for none.")
    qualification_percent = models.PositiveSmallIntegerField(default=70)
    qualification_minimums = models.JSONField(
        default=dict, blank=True, help_text="The least kappa, by a dimension's key."
    )

    # Assignment
    raters_each = models.PositiveSmallIntegerField(null=True, help_text="Empty for everyone.")
    common_percent = models.PositiveSmallIntegerField(default=0)
    gold_percent = models.PositiveSmallIntegerField(default=0)
    rater_cap = models.PositiveIntegerField(null=True)
    reservation_minutes = models.PositiveIntegerField(default=60)
    imports_take_places = models.BooleanField(default=False)
    panel_apart = models.BooleanField(default=False)

    objects = StudyQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @property
    def is_demo(self) -> bool:
        return self.source == self.Source.DEMO

    @property
    def demo_ratings(self) -> str:
        """The word for how a demo's ratings were made."""
        return "simulated" if self.slug == self.RESULTS_DEMO else "model-labelled"

    @property
    def is_open(self) -> bool:
        """Whether the study's ratings and gold can change. That is true of a paused study too."""
        return self.state != self.State.CLOSED

    @property
    def is_paused(self) -> bool:
        """Whether raters can only finish the conversation that they have open."""
        return self.state == self.State.PAUSED

    @property
    def has_pairs(self) -> bool:
        """Whether raters compare two conversations at a time, instead of rating each one."""
        return self.framework.is_of_pairs

    @property
    def quoting(self) -> str:
        """The setting `quotes` as it applies to the rating page. Pairs take no quotes."""
        return self.Quotes.OFF if self.quotes != self.Quotes.OFF and self.has_pairs else self.quotes

    @property
    def items(self) -> "ConversationQuerySet":
        """What the study's questions are asked of: its pairs, or else its conversations."""
        return self.conversations.pairs() if self.has_pairs else self.conversations.all()

    @property
    def item_word(self) -> str:
        """What pages and messages call one of the study's `items`."""
        return "pair" if self.has_pairs else "conversation"

    @property
    def lacks_pairs(self) -> bool:
        """Whether the study has conversations to compare, but no pair of them yet."""
        return self.has_pairs and self.conversations.exists() and not self.items.exists()

    @property
    def without_text(self) -> int:
        return self.conversations.singles().filter(turn_count=0).count()

    @property
    def codebook(self) -> Codebook:
        return self.codebooks.get(number=self.codebook_number)

    @property
    def example_keys(self) -> dict[int, set[str]]:
        """The match keys of the example conversations, by the codebook's version number."""
        if self.codebook_number == 1 and not self.has_examples:
            return {}
        found = self.codebooks.values_list("number", "examples")
        return {number: {one["conversation"] for one in own} for number, own in found if own}

    @property
    def worded_framework(self) -> Framework:
        """The study's framework. A closed study keeps the wording that it had when closed."""
        return self.framework if self.is_open else self.codebook.worded_framework(self.framework)

    @property
    def dimensions(self) -> list[Dimension]:
        return self.worded(self.framework.dimensions.all())

    def worded(self, dimensions: Iterable[Dimension]) -> list[Dimension]:
        """Return the dimensions with this study's codebook examples attached.

        For a closed study, they also have the wording that they had when it was closed.
        """
        if self.is_open and not self.has_examples:
            return list(dimensions)
        return list(map(self.codebook.worded_dimension, dimensions))

    @property
    def rounds(self) -> list["Study"]:
        """The rounds up to this one, from the first."""
        return [*self.previous_round.rounds, self] if self.previous_round else [self]

    @property
    def later_rounds(self) -> list["Study"]:
        return [own for one in self.next_rounds.all() for own in (one, *one.later_rounds)]

    @property
    def copies(self) -> list["Study"]:
        """The later rounds and other studies that this one's conversations were copied into."""
        return [one for one in Study.objects.all() if str(self.uid) in one.copied_from]

    @property
    def origin(self) -> dict[str, int]:
        """What a replication package said of the study that this one is a copy of, if anything.

        `is_published` marks the published data. `joined` counts people who came through a link, and
        `erased` the conversations that managers erased.
        """
        first = self.imports.order_by("pk").values_list("before", flat=True).first() or {}
        return first.get("origin", {})

    @property
    def published_alike(self) -> "models.QuerySet[Study]":
        """The published studies that use the same framework, which can serve as a pilot."""
        found = Study.objects.filter(source=Study.Source.PUBLISHED, framework=self.framework_id)
        return found.exclude(pk=self.pk)

    @property
    def report_revision(self) -> int:
        """The sum of the revisions of this study and its earlier rounds.

        Reports compare the rounds, so a change to any of them must make a report reload.
        """
        return sum(one.revision for one in self.rounds)

    def may_send_to(self, endpoint: str) -> bool:
        """Tell whether the endpoint of this name is within the study's limit."""
        return self.endpoints is None or endpoint in self.endpoints

    def require_open(self) -> None:
        if not self.is_open:
            raise Refusal(
                f"The study {self.slug} is closed. A manager can reopen it under Settings."
            )

    def count_texts(self) -> None:
        """Count the items that raters can be shown. A pair needs the text of both its sides."""
        if self.has_pairs:
            counts = (
                models.Subquery(self.conversations.filter(pk=side).values("turn_count"))
                for side in (models.OuterRef("first"), models.OuterRef("second"))
            )
            self.items.update(turn_count=Least(*counts))
        self.with_text = self.items.with_text().count()
        sql.update(self, ["with_text"])

    def bump_revision_of_fields(self, conversations: Iterable[int]) -> None:
        """Tell open reports that these conversations are new, or that their metadata has changed.

        Each conversation gets its own revision, so use this only for a few.
        """
        for pk in conversations:
            self.bump_revision()
            self.revisions.create(number=self.revision, conversation_pk=pk, is_of_fields=True)

    def bump_revision(self, rated: Collection[int] = (), everything: bool = False) -> None:
        """Record that the study has changed, so that open reports reload.

        `rated` lists the conversations whose ratings changed. Pass `everything` if the
        conversations themselves changed.

        Call this last in the transaction that makes the change. It locks the study's row, which
        puts revisions in the order of their commits, and it refuses if the study has just been
        closed.
        """
        sql.rows("UPDATE {study} SET revision = revision + 1 WHERE id = %s", self.pk)
        found = sql.rows("SELECT revision, state FROM {study} WHERE id = %s", self.pk)
        if not found:
            raise Refusal(f"The study {self.slug} has been deleted.")
        self.revision, self.state = found[0]
        self.require_open()
        if everything:
            self.count_texts()
        if rated or everything:
            only = next(iter(rated)) if len(rated) == 1 else None
            sql.rows(
                "INSERT INTO {revision} (study_id, number, conversation_pk) VALUES (%s, %s, %s)",
                self.pk,
                self.revision,
                only,
            )


class Revision(models.Model):
    """Which conversation's ratings changed at a revision, so that a report rereads only those."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveBigIntegerField()
    conversation_pk = models.BigIntegerField(null=True, help_text="Empty when several changed.")
    is_of_fields = models.BooleanField(db_default=False, help_text="It is new, or its fields are.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_revision_a_number")
        ]

    def __str__(self) -> str:
        return f"Revision {self.number}"
