"""`attune invite` prints a one-time link for a rater."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import transaction

from frameworks.accounts import invitations, links
from frameworks.management.base import AttuneCommand
from frameworks.models import Kind, Study
from frameworks.studies import chat_settings


class Command(AttuneCommand):
    help = "Print a one-time link for a rater. It replaces their earlier links."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--rater", required=True, metavar="NAME")
        parser.add_argument(
            "--kind", choices=Kind.values, help="default: expert; self is a participant who chats"
        )

    def handle(self, *, rater: str, kind: str | None, **options: Any) -> None:
        study = Study.objects.named(options["study"])
        with transaction.atomic():
            token = invitations.invite_rater(study, rater, kind)
            if chat_settings.switch_on_if_meant(study):
                self.say(chat_settings.SWITCHED_ON)
        self.stdout.write(links.link(token))
        if account := invitations.account_recovered_by(token):
            self.say(
                f"{rater} has already joined. This link sets a new password for their account, "
                f"{account.username}, and whoever opens it takes that account over. "
                "To invite someone else, use another name."
            )
        self.say(f"It works once, within {settings.ATTUNE_INVITATION_DAYS} days.")
        self.say(links.of_links())
        if study.has_chats and kind is None:
            self.say("To invite a participant, who chats, give --kind self.")
        if not (study.has_chats or study.items.with_text().exists()):
            self.say(
                f"This study has no {study.item_word} with text yet, so there is nothing to rate."
            )
            if study.has_pairs:
                self.say(f"Make pairs with: attune pair --study {study.slug}")
