"""`attune import_contexts` adds contexts: unfinished conversations for AI assistants to answer."""

from frameworks.exchange.imports.contexts import ContextsPlan
from frameworks.management.import_command import ImportCommand


class Command(ImportCommand):
    help = "Add contexts to a study, from files of contexts or of whole conversations."
    plan = ContextsPlan
