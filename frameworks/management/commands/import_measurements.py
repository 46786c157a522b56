"""`attune import_measurements` adds scores that were computed elsewhere."""

from frameworks.exchange.imports.measurements import MeasurementsPlan
from frameworks.management.import_command import ImportCommand


class Command(ImportCommand):
    help = "Add scores of a study's conversations that were computed elsewhere."
    plan = MeasurementsPlan
