"""`attune import_conversations` adds conversations from files to a study."""

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.management.import_command import ImportCommand


class Command(ImportCommand):
    help = "Add conversations from files to a study, or give text to those that lack it."
    plan = ConversationsPlan
