"""`attune generate` has an AI assistant write the next reply in each of a study's contexts.

A context is the start of a conversation, up to the point where a reply is due.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from frameworks.generation import holding_back, replies, runs
from frameworks.llm import assistants
from frameworks.llm.runs import require_idle
from frameworks.management.run_command import DRY_RUN, RunCommand
from frameworks.models import Context, GenerationRun, Study
from frameworks.refusal import Refusal
from frameworks.wording import counted


class Command(RunCommand):
    help = "Have an assistant write a reply to each context. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--study", required=True, metavar="SLUG")
        who = parser.add_mutually_exclusive_group(required=True).add_argument
        who("--assistant", metavar="NAME", help="made with `attune assistant`")
        who("--reference", action="store_true", help="have the references rated as a system")
        add("--limit", type=int, metavar="N", help="only the first N contexts")
        add(
            "--hold-back",
            type=int,
            metavar="N",
            help="in a study without contexts, take them from only N of its conversations",
        )
        add("--dry-run", action="store_true", help="show the cost and a request, and send nothing")

    def handle(
        self, *, limit: int | None, hold_back: int | None, dry_run: bool, **options: Any
    ) -> None:
        self.check_limit(limit, "contexts")
        study = Study.objects.named(options["study"])
        study.require_open()
        if options["reference"]:
            if limit or hold_back:
                raise Refusal("--reference takes every reference, so it has no use for a number.")
            self._add_references(study, dry_run)
            return
        assistant = assistants.named(study, options["assistant"])
        # Check the endpoint, its API key and that no other run is active. This comes first because
        # `_contexts` may store new contexts, which should not happen if the run cannot start.
        runs.plan(assistant, []).endpoint.key()
        if not dry_run:
            require_idle(assistant)
        plan = runs.plan(assistant, self._contexts(study, hold_back, dry_run), limit)
        if not plan.requests:
            self.say(f"{assistant} has already replied to {counted(plan.in_scope, 'context')}.")
            return
        self.announce(plan)
        if dry_run:
            self.show_first_request(plan)
            return
        run = plan.run_here()
        self.say(f"{assistant} replied to {run.answered:,} of {counted(run.requests, 'context')}.")
        self.conclude(run, run.assistant.refused, _failures(run))

    def _add_references(self, study: Study, dry_run: bool) -> None:
        if dry_run:
            left = counted(len(replies.unrated_references(study)), "reference")
            self.say(f"{left} would be added. {DRY_RUN}")
        else:
            run = replies.add_references(study)
            self.say(f"{run.summary} Stored as import {run.pk}.")

    def _contexts(self, study: Study, hold_back: int | None, dry_run: bool) -> list[Context]:
        if contexts := list(study.contexts.all()):
            if hold_back not in (None, len(contexts)):
                raise Refusal(f"The study already has {counted(len(contexts), 'context')}.")
            return contexts
        self.say("The study has no contexts, so each conversation's last reply is held back.")
        if dry_run:
            return [one.context for one in holding_back.candidates(study, hold_back)]
        run = holding_back.hold_back(study, hold_back)
        self.say(f"{run.summary} Stored as import {run.pk}.")
        return list(study.contexts.all())


def _failures(run: GenerationRun) -> Iterator[str]:
    """Yield the reasons for the run's first five failures, then each assistant's failure total."""
    for reply in run.replies.exclude(failure="").select_related("context")[:5]:
        yield f"{reply.context}: {reply.reason}"
    for total in run.assistant.generated.failures_in(run.assistant.study).values():
        yield f"{total}."
