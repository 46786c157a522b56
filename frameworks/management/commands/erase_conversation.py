"""`attune erase_conversation` erases a conversation, or all of one participant's, for good."""

from argparse import ArgumentParser
from typing import Any

from frameworks.hosting.backups import safety_copies
from frameworks.management.base import AttuneCommand
from frameworks.models import Study, match_key
from frameworks.refusal import Refusal
from frameworks.studies.erasing.by_manager import Erasure
from frameworks.studies.erasing.reach import participant_in
from frameworks.wording import listed, quoted


class Command(AttuneCommand):
    help = "Erase a conversation with its ratings and copies. Without --yes, say what would go."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("key", metavar="ID", help="the conversation's id")
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument(
            "--all-of-participant",
            action="store_true",
            help="also erase the other conversations of its participant",
        )
        parser.add_argument(
            "--keep-context",
            action="store_true",
            help="keep its context and the other replies to it",
        )
        parser.add_argument("--yes", action="store_true", help="erase; it cannot be undone")

    def handle(
        self,
        *,
        key: str,
        study: str,
        all_of_participant: bool,
        keep_context: bool,
        yes: bool,
        **options: Any,
    ) -> None:
        chosen = Study.objects.named(study).conversations.filter(match_key=match_key(key)).first()
        if chosen is None:
            raise Refusal(f"The study {study} has no conversation {quoted(key)}.")
        erasure = Erasure(
            chosen, managed=None, of_participant=all_of_participant, keep_context=keep_context
        )
        if all_of_participant and not participant_in(chosen.metadata):
            raise Refusal(f"{quoted(key)} has no field, such as participant_id, that names one.")
        ids = erasure.ids
        self.say(
            f"To erase: {listed(ids, len(ids))}.",
            *(f"From {one.slug}: {erasure.losses([one])}." for one in erasure.reach.studies),
        )
        if twins := erasure.twins:
            self.say(f"The same text stays as {listed(twins)}.")
        if copies := safety_copies.made_since(erasure.reach.since):
            names = listed((f"backups/{one.path.name}" for one in copies), len(copies))
            self.say(f"These automatic backups may still hold it: {names}.")
        if yes:
            erasure.apply(erasure.signature)
        self.say("Erased." if yes else "Nothing is erased yet. Add --yes. It cannot be undone.")
