"""`attune sample` draws or extends a random sample of conversations, and gives it to raters."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.db import transaction

from frameworks.management.base import AttuneCommand, names
from frameworks.models import Sample, Study
from frameworks.studies import raters, samples
from frameworks.wording import listed


class Command(AttuneCommand):
    help = "Draw a random sample of a study's conversations, and print their ids."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--study", required=True, metavar="SLUG")
        add("--name", required=True, help="an existing sample keeps the options that you leave out")
        add("--size", required=True, type=int, metavar="N", help="a larger size extends a sample")
        add("--by", metavar="FIELD", help="draw the same number for each value of this field")
        add("--seed", type=int, metavar="S", help="default: a random one, which is recorded")
        add("--for", dest="given_to", type=names, metavar="A,B", help="who is to rate it")
        add("--each", type=int, metavar="K", help="raters for each conversation (default: all)")
        add("--mix-in", action=BooleanOptionalAction, help="give them their other work too")

    def handle(self, *, name: str, size: int, by: str | None, **options: Any) -> None:
        study = Study.objects.named(options["study"])
        with transaction.atomic():
            sample = samples.draw(study, name, size, by, options["seed"])
            _give(sample, options["given_to"], options["each"], options["mix_in"])
        for key in sample.drawn.values_list("conversation__key", flat=True):
            self.stdout.write(key)
        self.say(f"The sample {sample} has {samples.description(sample)}")
        if given := listed(rater.name for rater in sample.raters.all()):
            each = (
                f", {sample.raters_each} for each {study.item_word}" if sample.raters_each else ""
            )
            rest = (
                "It is mixed into their other work" if sample.is_mixed_in else "They get only this"
            )
            self.say(f"Its raters are {given}{each}. {rest}.")
        self.say(*(f"Warning: {warning}" for warning in samples.warnings(sample)))


def _give(sample: Sample, given: list[str] | None, each: int | None, mix_in: bool | None) -> None:
    if (given, each, mix_in) == (None, None, None):
        return
    chosen = list(sample.raters.all()) if given is None else raters.named(sample.study, given)
    each = sample.raters_each if each is None and chosen else each
    samples.give(sample, chosen, each, sample.is_mixed_in if mix_in is None else mix_in)
