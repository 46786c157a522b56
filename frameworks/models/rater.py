"""A study's raters, with their consent, their qualification results and their pools."""

import uuid

from django.conf import settings
from django.contrib.contenttypes.fields import GenericRelation
from django.db import models

from frameworks.models.study import Study


class Kind(models.TextChoices):
    EXPERT = "expert"
    CROWD = "crowd"
    LLM = "llm", "LLM"
    SELF = "self"


class Qualification(models.TextChoices):
    NOT_ASKED = ""
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"  # The test could not be scored, so a manager decides.


_QUALIFIED = (Qualification.NOT_ASKED, Qualification.PASSED)


class RaterQuerySet(models.QuerySet["Rater"]):
    def counted(self) -> "RaterQuerySet":
        """Keep the raters whose ratings are used: those neither excluded nor unqualified."""
        return self.filter(excluded_at=None, qualification__in=_QUALIFIED)


def lineage(uid: uuid.UUID | str) -> str:
    """Return the last 16 digits of a rater's or study's `uid`.

    A copy that is loaded from a replication package has the same digits, under any name.
    """
    return str(uid).replace("-", "")[-16:]


class Rater(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="raters", db_index=False)
    # Identifies the rater across backups, where a name or a primary key may have changed.
    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=150)
    kind = models.CharField(max_length=8, choices=Kind)
    pooled = models.BooleanField(default=False, help_text="The mean of several people.")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="raters"
    )
    started_at = models.DateTimeField(null=True, help_text="When they had read the guidelines.")
    codebook_read = models.PositiveIntegerField(default=1, help_text="The last version they read.")
    earlier = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="later",
        help_text="The same rater in the previous round.",
    )
    qualification = models.CharField(max_length=10, choices=Qualification, blank=True)
    excluded_at = models.DateTimeField(null=True)
    exclusion_reason = models.TextField(blank=True, help_text="A manager's, if one excluded them.")
    forbids_use = models.BooleanField(
        default=False, help_text="They asked that their ratings not be used, which excludes them."
    )
    withdrawn_at = models.DateTimeField(null=True, help_text="When they chose to leave.")
    erased_at = models.DateTimeField(null=True, help_text="When their identity was erased.")
    log = GenericRelation("admin.LogEntry")  # Managers' changes to their status.

    objects = RaterQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "name"], name="one_rater_a_name"),
            models.UniqueConstraint(fields=["study", "user"], name="one_rater_an_account"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def copies(self) -> "list[Rater]":
        """The same person in the other studies that a replication package was made from or into."""
        digits = lineage(self.uid)
        # PostgreSQL compares a UUID with its hyphens.
        same = Rater.objects.filter(uid__endswith=f"{digits[:4]}-{digits[4:]}")
        return list(same.exclude(pk=self.pk))

    @property
    def is_counted(self) -> bool:
        return self.excluded_at is None and self.qualification in _QUALIFIED

    @property
    def is_chat_participant(self) -> bool:
        """Whether this rater chats with an assistant, and rates only their own chats."""
        return self.kind == Kind.SELF and self.study.has_chats

    @property
    def is_live_pool(self) -> bool:
        """Whether this rater is a mean of other raters that Attune keeps up to date.

        A mean that was imported from a file is not kept up to date.
        """
        return self.pooled and hasattr(self, "pool")

    @property
    def needs_training(self) -> bool:
        """Whether the study's practice and qualification apply to this rater.

        They do not apply to the panel, or to anyone who has begun the main work, in any round.
        """
        if self.is_chat_participant or not (self.study.practice or self.study.qualification_size):
            return False
        return not (self._has_begun or self.gold_sets.exists())

    @property
    def _has_begun(self) -> bool:
        if self.submissions.filter(origin="browser", phase__in=["main", "check"]).exists():
            return True
        earlier = self.earlier
        return bool(
            earlier and (earlier.qualification == Qualification.PASSED or earlier._has_begun)
        )

    @property
    def is_removable(self) -> bool:
        has_rated = self.submissions.filter(ratings__isnull=False).exists()
        return not (has_rated or self.gold_sets.exists() or self.chats.exists())


class Consent(models.Model):
    """The exact text that a rater agreed to. A changed text needs a new consent."""

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="consents")
    text = models.TextField()
    hosts = models.JSONField(default=list, help_text="Where they were told that their chats go.")
    names_every_host = models.BooleanField(
        default=True, help_text="Whether they were told that their chats go to no other host."
    )
    given_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Consent of {self.rater}"


class QualificationResult(models.Model):
    """A qualification's score, or a manager's decision. The latest one counts."""

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="results")
    outcome = models.CharField(max_length=10, choices=Qualification)
    conversations = models.PositiveSmallIntegerField(default=0)
    kappa = models.FloatField(null=True)
    panel_kappa = models.FloatField(null=True)
    needed = models.FloatField(null=True)
    is_override = models.BooleanField(default=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.rater} {self.outcome}"


class Pool(models.Model):
    """A group of raters whose mean ratings are stored under one extra rater, `rater`."""

    rater = models.OneToOneField(Rater, models.CASCADE, related_name="pool")
    members = models.ManyToManyField(Rater, related_name="pools")
    kind = models.CharField(
        max_length=8,
        choices=Kind,
        blank=True,
        help_text="Also all of this kind, as they join.",
    )

    def __str__(self) -> str:
        return self.rater.name

    def sources(self) -> RaterQuerySet:
        """List the raters whose ratings go into the mean at present."""
        chosen = models.Q(pk__in=self.members.values("pk")) | models.Q(kind=self.kind)
        return Rater.objects.counted().filter(chosen, study=self.rater.study_id, pooled=False)
