"""A study's crowd link, and the participants who joined by it."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from frameworks.models.rater import Qualification, Rater
from frameworks.models.study import Study
from frameworks.models.submission import Status, Submission


class CrowdLink(models.Model):
    """The one address by which crowd workers join a study."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="crowd_link")
    token = models.CharField(max_length=64, unique=True)
    takes_new = models.BooleanField(default=True)
    cap = models.PositiveIntegerField(help_text="The most participants.")
    joins_a_minute = models.PositiveIntegerField(default=30)
    completion_code = models.CharField(max_length=100, blank=True)
    completion_url = models.URLField(max_length=500, blank=True)
    screened_out_code = models.CharField(max_length=100, blank=True)
    screened_out_url = models.URLField(max_length=500, blank=True)

    def __str__(self) -> str:
        return f"Crowd link of {self.study}"

    @property
    def idle(self) -> models.QuerySet["Participant"]:
        """The participants who stopped before the end, and whose reservation has run out."""
        now = timezone.now()
        reserved = Submission.objects.filter(rater=models.OuterRef("rater"), reserved_until__gt=now)
        since = now - timedelta(minutes=self.study.reservation_minutes)
        unfinished = self.participants.filter(finished_at=None, joined_at__lt=since)
        # Participants in a chat study may return after weeks, so they are never idle.
        unfinished = unfinished.filter(rater__allocation=None)
        waiting = models.Q(rater__qualification=Qualification.UNDECIDED)
        return unfinished.exclude(waiting).exclude(models.Exists(reserved))

    @property
    def places_taken(self) -> int:
        staying = self.participants.filter(rater__excluded_at=None, rater__withdrawn_at=None)
        staying = staying.exclude(pk__in=self.idle)
        rated = Submission.objects.filter(rater=models.OuterRef("rater"), status=Status.SUBMITTED)
        staying = staying.filter(models.Q(finished_at=None) | models.Exists(rated))
        return staying.exclude(rater__qualification=Qualification.FAILED).count()


class Participant(models.Model):
    """A crowd rater's identity on their platform. Their name in the study is a pseudonym."""

    link = models.ForeignKey(CrowdLink, models.CASCADE, related_name="participants")
    rater = models.OneToOneField(Rater, models.CASCADE, related_name="participant")
    platform_id = models.CharField(max_length=100, null=True, help_text="Empty once erased.")  # noqa: DJ001
    secret_hash = models.CharField(max_length=64, blank=True)
    joined_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, help_text="When they were shown the code.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["link", "platform_id"], name="one_participant_an_id")
        ]

    def __str__(self) -> str:
        return self.rater.name

    @property
    def has_finished(self) -> bool:
        """Whether the participant has been shown their completion code.

        A later qualification result, such as a manager's decision, makes them unfinished again.
        """
        finished = self.finished_at
        return bool(finished and all(r.created_at <= finished for r in self.rater.results.all()))

    @property
    def state(self) -> str:
        if self.rater.withdrawn_at:
            return "withdrew"
        if self.rater.excluded_at:
            return "excluded"
        if self.rater.qualification == Qualification.FAILED:
            return "screened out"
        if self.has_finished:
            has_rated = self.rater.submissions.filter(status=Status.SUBMITTED).exists()
            return "finished" if has_rated or self.rater.chats.exists() else "no work left"
        return "undecided" if self.rater.qualification == Qualification.UNDECIDED else "rating"
