"""Language models as raters: a judge, its runs, and each reply that it gave."""

from operator import attrgetter

from django.db import models

from frameworks.models.conversation import Conversation
from frameworks.models.framework import Dimension
from frameworks.models.job import ModelRun
from frameworks.models.rater import Rater
from frameworks.models.rating import WHOLE
from frameworks.models.study import Study
from frameworks.wording import counted

EXCERPT_BEFORE = 2  # the most turns that an example of a turn shows before that turn
LONGEST_EXAMPLE = 20_000  # characters, of a gold conversation that a joint prompt shows whole


class Judge(models.Model):
    """The model and prompt behind an LLM rater.

    The prompt's parts are copied here, so later changes to gold or the guidelines leave it alone.
    """

    rater = models.OneToOneField(Rater, models.CASCADE, related_name="judge")
    endpoint = models.CharField(max_length=100)
    model = models.CharField(max_length=200)
    template = models.TextField()
    parts = models.JSONField(help_text="What fills the template, for each dimension and level.")
    examples = models.JSONField(default=list, help_text="Conversations' match keys.")
    repeats = models.PositiveSmallIntegerField(default=1)
    window = models.PositiveSmallIntegerField(
        null=True, help_text="The earlier turns shown with a turn. Empty shows the whole text."
    )
    temperature = models.FloatField(default=0)
    max_tokens = models.PositiveIntegerField(default=2000)
    refused = models.JSONField(default=list, help_text="Parameters that its endpoint refuses.")
    codebook = models.PositiveIntegerField(default=1, help_text="The version in its prompt.")
    is_tested = models.BooleanField(default=False, help_text="On the gold that is set aside.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.rater.name

    @property
    def is_joint(self) -> bool:
        """Whether one request asks all the questions on a turn, or on a whole conversation.

        Otherwise each question has its own request. The form of `parts` records which it is.
        """
        return any("takes" in part for part in self.parts.values())

    def unresolved_failures(self) -> list["JudgeReply"]:
        """List the latest failure of each question that still has no answer."""
        request = ("conversation_id", "dimension_id", "turn", "repeat", "is_swapped")
        failed = self.replies.exclude(failure="")
        latest = {
            attrgetter(*request)(reply): reply
            for reply in failed.only("judge", "failure", *request)
        }
        answered = self.replies.filter(failure="", conversation__in=failed.values("conversation"))
        for key in answered.values_list(*request):
            latest.pop(key, None)
        return list(latest.values())


class JudgeRun(ModelRun):
    """The job of asking a judge about a list of conversations."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="runs")
    conversations = models.JSONField(help_text="The primary keys of those that are left, in order.")
    dimensions = models.JSONField(default=list, help_text="The keys to ask about, or none for all.")
    whole_only = models.BooleanField(default=False, help_text="It asks nothing about turns.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Run {self.pk} of {self.judge}"

    @classmethod
    def tell_reports(cls, pks: list[int]) -> None:
        """Make open reports reload, since they mark a judge's results "so far" while it is running.

        This avoids `bump_revision`, which refuses if the study has been closed meanwhile.
        """
        studies = cls.objects.filter(pk__in=pks).values("judge__rater__study")
        Study.objects.filter(pk__in=studies).update(revision=models.F("revision") + 1)

    def failures_by_kind(self) -> list[str]:
        """Describe each kind of failure in a sentence, with its count and its first reason."""
        failed = self.replies.exclude(failure="")
        kinds = failed.values("failure").annotate(count=models.Count("pk"), first=models.Min("pk"))
        counts = dict(kinds.values_list("first", "count"))
        # A joint request can fail on several questions, so say that the count is of questions.
        is_joint = self.judge.is_joint
        said = {pk: counted(n, "question") if is_joint else f"{n:,}" for pk, n in counts.items()}
        return [
            f"{said[first.pk]} failed ({first.get_failure_display().lower()}): {first.reason}"
            for first in failed.filter(pk__in=counts)
        ]


class JudgeReply(models.Model):
    """The outcome of one question. A failure stays on record when a later try succeeds.

    Of the questions that shared a request, only one holds `raw`, `sent` and the counts of tokens.
    """

    class Failure(models.TextChoices):
        REFUSAL = "refusal", "filtered or refused"
        TRUNCATED = "truncated", "prompt truncated"
        CUT_OFF = "cut_off", "cut off"
        OFF_SCALE = "off_scale", "not an allowed answer"
        UNREADABLE = "unreadable"
        ERROR = "error"

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="replies")
    run = models.ForeignKey(JudgeRun, models.CASCADE, related_name="replies")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    dimension = models.ForeignKey(Dimension, models.CASCADE, related_name="+")
    turn = models.PositiveSmallIntegerField(default=WHOLE)
    repeat = models.PositiveSmallIntegerField(default=1)
    is_swapped = models.BooleanField(
        default=False, db_default=False, help_text="The prompt began with a pair's `second`."
    )
    failure = models.CharField(max_length=10, choices=Failure, blank=True)
    value = models.FloatField(null=True, help_text="Empty for a failure or “not applicable”.")
    reason = models.TextField(blank=True, help_text="The model's, or else what went wrong.")
    raw = models.TextField(blank=True)
    sent = models.JSONField(default=dict, help_text="The request, without its messages.")
    model = models.CharField(max_length=200, blank=True, help_text="As the endpoint named it.")
    prompt_tokens = models.PositiveIntegerField(null=True)
    completion_tokens = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "judge replies"
        constraints = [
            models.UniqueConstraint(
                fields=["judge", "conversation", "dimension", "turn", "repeat", "is_swapped"],
                condition=models.Q(failure=""),
                name="one_answer_a_request",
            )
        ]

    def __str__(self) -> str:
        return f"{self.judge} on {self.conversation}"
