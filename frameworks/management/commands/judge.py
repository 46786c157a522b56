"""`attune judge` has a language model rate a study's conversations."""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from frameworks.judges import creation, runs
from frameworks.llm.runs import require_idle
from frameworks.management.base import names, text_in
from frameworks.management.run_command import RunCommand, is_complete
from frameworks.models import Judge, Study, match_key
from frameworks.refusal import Refusal
from frameworks.studies import samples
from frameworks.studies.judge_positions import positions_of
from frameworks.wording import counted, listed


class Command(RunCommand):
    help = "Have a language model rate a study's conversations. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--study", required=True, metavar="SLUG")
        add("--endpoint", required=True, metavar="NAME", help="a table in endpoints.toml")
        add("--model", required=True)
        add("--rater", required=True, metavar="NAME", help="the judge's name in the study")
        add("--examples", type=int, metavar="N", help="gold examples in the prompt (default: 3)")
        add("--repeats", type=int, metavar="N", help="combine N answers to a question (default: 1)")
        add("--window", type=int, metavar="N", help="earlier turns shown with a turn (default: 10)")
        add("--temperature", type=float, metavar="T", help="default: 0")
        add("--max-tokens", type=int, metavar="N", help="room for one reply (default: 2000)")
        add("--prompt", type=Path, metavar="FILE", help="a template in place of Attune's")
        add("--limit", type=int, metavar="N", help="only the first N, those with gold first")
        add("--only-gold", action="store_true", help="only the conversations that have gold")
        add("--sample", metavar="NAME", help="only the conversations of this sample")
        add("--dimensions", type=names, default=[], metavar="A,B", help="only these, by their keys")
        add("--whole-only", action="store_true", help="only whole conversations, and no turns")
        add("--dry-run", action="store_true", help="show the cost and a prompt, and send nothing")

    def handle(self, *, limit: int | None, only_gold: bool, dry_run: bool, **options: Any) -> None:
        self.check_limit(limit, "conversations")
        study = Study.objects.named(options["study"])
        sample = None if options["sample"] is None else samples.named(study, options["sample"])
        judge = _judge(study, options)
        if not (is_new := judge.pk is None) and not dry_run:
            require_idle(judge)
        scope = options["dimensions"], sample, options["whole_only"]
        plan = runs.plan(judge, only_gold or None, limit, *scope)
        if not plan.in_scope:
            which = "text and gold" if only_gold else "text"
            raise Refusal(
                f"There is no {study.item_word} with {which} to rate, besides any examples."
            )
        if judge.examples:
            self.say(f"Its examples, which it does not rate: {listed(judge.examples)}.")
        if not plan.requests:
            self.say(f"{judge} has already rated {counted(plan.in_scope, study.item_word)}.")
            return
        self.announce(plan)
        if plan.consent_warning:
            self.say(f"Warning: {plan.consent_warning}")
        if not (is_new or only_gold):
            self._warn(judge, plan)
        if dry_run:
            self.show_first_request(plan)
            return

        plan.endpoint.key()  # Fail now if the API key is missing, before a new judge is stored.
        if is_new:
            creation.store(judge)
        run = plan.run_here()
        if is_new and run.answered and not only_gold:
            # A new judge gets its warnings only now, because they are based on its ratings.
            self._warn(run.judge, plan)
        self.say(f"{run.answered:,} of {counted(run.requests, 'request')} answered.")
        if sentence := positions_of(run.judge).sentence:
            self.say(sentence)
        if is_new and not (is_complete(run) or run.judge.replies.exists()):
            # Delete the judge, so that its name can be reused. The model may have been mistyped.
            run.judge.rater.delete()
            run.judge.rater.study.bump_revision()
            self.say("Nothing was answered, so the judge was not kept.")
        self.conclude(run, run.judge.refused, run.failures_by_kind())

    def _warn(self, judge: Judge, plan: runs.JudgePlan) -> None:
        from frameworks.judges.judge_page import verdict_of

        warnings = verdict_of(judge, plan.dimensions, plan.whole_only).warnings
        self.say(*(f"Warning: {warning}" for warning in warnings))


def _judge(study: Study, options: dict[str, Any]) -> Judge:
    """Return the judge that `--rater` names, or a new, unsaved one if there is none.

    An existing judge keeps each setting that is not given.
    """
    settings = ("endpoint", "model", "examples", "repeats", "window", "temperature", "max_tokens")
    given = {name: options[name] for name in settings if options[name] is not None}
    if path := options["prompt"]:
        given["template"] = text_in(path)
    name = match_key(options["rater"].strip())
    judge = Judge.objects.filter(rater__study=study, rater__name=name).first()
    if judge is None:
        return creation.draft(study, name, creation.Recipe(**given))
    creation.require_same(judge, recipe := replace(creation.Recipe.of(judge), **given))
    judge.max_tokens = recipe.max_tokens
    return judge
