"""`attune create_study` makes a study under a framework."""

from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from frameworks.management.base import AttuneCommand
from frameworks.models import Study
from frameworks.studies.chat_settings import switch_on
from frameworks.studies.setup import create_study
from frameworks.wording import counted


class Command(AttuneCommand):
    help = "Make a study under a framework."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="its short name, such as pilot_1")
        parser.add_argument("--framework", required=True, metavar="KEY")
        parser.add_argument(
            "--conversations-from", metavar="SLUG", help="a study to copy them from"
        )
        parser.add_argument("--name", help="the name that raters see; default: SLUG")
        parser.add_argument(
            "--chats", action="store_true", help="participants chat, and rate their own chats"
        )

    @transaction.atomic
    def handle(
        self, *, slug: str, framework: str, conversations_from: str | None, **options: Any
    ) -> None:
        source = Study.objects.named(conversations_from) if conversations_from else None
        with transaction.atomic():
            study = create_study(slug, framework, conversations_from=source, name=options["name"])
            if options["chats"]:
                switch_on(study)
        count = study.conversations.singles().count()
        self.say(f"Made {study.slug}, with {counted(count, 'conversation')}.")
