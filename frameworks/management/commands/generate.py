"""`attune generate`, which has an assistant reply to a study's contexts."""

import json
from argparse import ArgumentParser
from typing import Any

from frameworks.generation import holding_back, planning, replies, runs
from frameworks.jobs import lifecycle
from frameworks.judges.runs import require_idle
from frameworks.llm import assistants
from frameworks.management.base import AttuneCommand
from frameworks.models import Context, GenerationRun, Study
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed

_DRY = "Nothing was sent or stored."


class Command(AttuneCommand):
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
        if limit is not None and not 0 < limit < 2**31:
            raise Refusal("--limit must be a number of contexts, from 1.")
        study = Study.objects.named(options["study"])
        study.require_open()
        if options["reference"]:
            if limit or hold_back:
                raise Refusal("--reference takes every reference, so it has no use for a number.")
            self._add_references(study, dry_run)
            return
        assistant = assistants.named(study, options["assistant"])
        planning.plan(assistant, []).endpoint.key()  # Refuses before any context is stored.
        if not dry_run:
            require_idle(assistant.runs.all(), assistant.name)
        plan = planning.plan(assistant, self._contexts(study, hold_back, dry_run), limit)
        if not plan.contexts:
            self.say(f"{assistant} has already replied to {counted(plan.in_scope, 'context')}.")
            return
        self.say(plan.cost, f"They go to {plan.endpoint.base_url} ({assistant.endpoint}).")

        # The `openai` client is slow to import.
        from frameworks.generation.runner import ask_assistant
        from frameworks.llm.assistant_client import messages_for

        if dry_run:
            messages = messages_for(assistant, plan.contexts[0].turns)
            self.stdout.write(json.dumps(messages, ensure_ascii=False, indent=1))
            self.say(f"That is the first request. {_DRY}")
            return
        run = runs.begin(plan)
        lifecycle.run(GenerationRun, run.pk, run.attempt, ask_assistant)
        if (ended := GenerationRun.objects.filter(pk=run.pk).first()) is None:
            raise Refusal("The assistant was changed or deleted meanwhile.")
        self._sum_up(ended)

    def _add_references(self, study: Study, dry_run: bool) -> None:
        if dry_run:
            left = counted(len(replies.unrated_references(study)), "reference")
            self.say(f"{left} would be added. {_DRY}")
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

    def _sum_up(self, run: GenerationRun) -> None:
        assistant = run.assistant
        self.say(f"{assistant} replied to {run.answered:,} of {counted(run.requests, 'context')}.")
        if refused := assistant.refused:
            self.say(f"The endpoint refused {listed(refused)}, so the requests went without.")
        if run.failed or run.state != GenerationRun.State.DONE:
            failed = run.replies.exclude(failure="").select_related("context")
            lines = [
                *(f"{one.context}: {one.reason}" for one in failed[:5]),
                *(f"{text}." for text in assistant.generated.failures_in(assistant.study).values()),
                f"{run.message} Run this again to ask for the rest.".strip(),
            ]
            raise Refusal("\n".join(lines))
