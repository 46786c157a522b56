"""`attune import_ratings` adds ratings from files to a study."""

from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.management.import_command import ImportCommand


class Command(ImportCommand):
    help = "Add ratings from files to a study."
    plan = RatingsPlan
