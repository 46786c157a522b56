"""Contexts, and the replies that assistants write to them."""

from collections import Counter, defaultdict

from django.db import models

from frameworks.models.assistant import Assistant
from frameworks.models.conversation import Conversation, SearchableJSON
from frameworks.models.imports import ImportRun
from frameworks.models.job import ModelRun
from frameworks.models.judge import JudgeReply
from frameworks.models.study import Study
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed

_FAILURES = dict(JudgeReply.Failure.choices) | {JudgeReply.Failure.ERROR: "empty or in error"}


class Context(models.Model):
    """The start of a conversation, which models reply to. Raters only see it with a reply."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="contexts", db_index=False)
    key = models.CharField("id", max_length=255)
    match_key = models.CharField(max_length=255)
    turns = models.JSONField(encoder=SearchableJSON, help_text="The last one is the seeker's.")
    reference = models.TextField(blank=True, help_text="A person's reply.")
    metadata = models.JSONField(default=dict, blank=True)
    run = models.ForeignKey(
        ImportRun, models.RESTRICT, null=True, related_name="+", help_text="What last wrote it."
    )

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "match_key"], name="one_context_an_id")
        ]

    def __str__(self) -> str:
        return self.key


class GenerationRun(ModelRun):
    """The job of asking an assistant for its replies to a list of contexts."""

    assistant = models.ForeignKey(Assistant, models.CASCADE, related_name="runs")
    contexts = models.JSONField(help_text="The primary keys of those that are left, in order.")
    errors_in_a_row = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Run {self.pk} of {self.assistant}"


class GeneratedReplyQuerySet(models.QuerySet["GeneratedReply"]):
    def failures_in(self, study: Study) -> dict[str, str]:
        """Map each assistant's name to a sentence about its failed requests, if it has any.

        Earlier rounds of the study are included.
        """
        found: dict[str, Counter[str]] = defaultdict(Counter)
        replies = self.filter(assistant__study__in=study.rounds)
        counts = replies.values_list("assistant__name", "failure").annotate(models.Count("pk"))
        for name, failure, count in counts.order_by("assistant", "failure"):
            found[name][failure] = count
        described = {}
        for name, own in found.items():
            asked, _ = own.total(), own.pop("", 0)
            kinds = listed(f"{count:,} {_FAILURES[kind]}" for kind, count in own.items())
            if kinds:
                flatters = ". Its figures leave those out, which may flatter it"
                described[name] = (
                    f"The system {name} failed on {own.total():,} of {counted(asked, 'context')} "
                    f"({kinds}){flatters if asked > own.total() else ''}"
                )
        return described

    def copy(self, source: Study, study: Study) -> None:
        """Copy a study's assistants and their record of replies and failures to another study."""
        contexts = dict(study.contexts.values_list("match_key", "pk"))
        conversations = dict(study.conversations.values_list("match_key", "pk"))
        assistants = Assistant.objects.filter(study__in=source.rounds, generated__isnull=False)
        # A later round can reuse the name of an assistant that had only failed.
        for assistant in {one.name: one for one in assistants.distinct()}.values():
            if study.assistants.filter(name=assistant.name).exists():
                raise Refusal(
                    f"Some of these replies are by an assistant {assistant}, and this study has "
                    "its own of that name. Rename or delete that one first."
                )
            kept = ("failure", "reason", "failed_tries", "model")
            replies = self.filter(assistant=assistant.pk).values(
                *kept, "context__match_key", "conversation__match_key"
            )
            assistant.pk, assistant.study, assistant.takes_new = None, study, False
            assistant.save()
            copies = (
                GeneratedReply(
                    assistant=assistant,
                    context_id=contexts[reply["context__match_key"]],
                    conversation_id=conversations.get(reply["conversation__match_key"]),
                    **{name: reply[name] for name in kept},
                )
                for reply in replies
                if reply["context__match_key"] in contexts
            )
            self.bulk_create(copies, batch_size=1000)


class GeneratedReply(models.Model):
    """What came of asking an assistant about a context: a conversation, or the latest failure."""

    assistant = models.ForeignKey(
        Assistant, models.CASCADE, related_name="generated", db_index=False
    )
    context = models.ForeignKey(Context, models.CASCADE, related_name="replies")
    conversation = models.OneToOneField(
        Conversation, models.CASCADE, null=True, related_name="generated"
    )
    failure = models.CharField(max_length=10, choices=JudgeReply.Failure, blank=True)
    reason = models.TextField(blank=True, help_text="What went wrong.")
    failed_tries = models.PositiveIntegerField(default=0)
    model = models.CharField(max_length=200, blank=True, help_text="As the endpoint named it.")
    run = models.ForeignKey(GenerationRun, models.SET_NULL, null=True, related_name="replies")

    objects = GeneratedReplyQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "generated replies"
        constraints = [
            models.UniqueConstraint(fields=["assistant", "context"], name="one_reply_a_context")
        ]

    def __str__(self) -> str:
        return f"{self.assistant} on {self.context}"
