"""`attune import_conversations` adds conversations from files to a study."""

from argparse import ArgumentParser

from frameworks.exchange.conversations.plan import ConversationsPlan
from frameworks.management.import_command import ImportCommand, add_mapping


class Command(ImportCommand):
    help = "Add conversations from files to a study, or give text to those that lack it."
    plan = ConversationsPlan

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_mapping(
            parser, "speaker", "NAME=ROLE", "seeker, supporter, ignore, or text for no speaker"
        )
        parser.add_argument("--generate-ids", action="store_true", help="make ids from the texts")
        parser.add_argument("--sample", type=int, metavar="N", help="take only N, at random")
        parser.add_argument("--balance", metavar="FIELD", help="sample evenly by this metadata")
        parser.add_argument("--seed", type=int, help="the sample's seed; default: 0")
