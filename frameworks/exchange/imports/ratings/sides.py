"""Storing which conversation of a pair an imported rating had on the left."""

from frameworks.exchange.imports.ratings.parsing import Parsed
from frameworks.models import ImportRun, Origin, Submission
from frameworks.models.database import bulk

_SET = f"UPDATE {Submission._meta.db_table} SET is_swapped = %s WHERE id = %s"


def write_sides(run: ImportRun, parsed: Parsed) -> None:
    """Give the side to each imported submission whose ratings this import has stored."""
    own = Submission.objects.filter(ratings__run=run, origin=Origin.IMPORT).distinct()
    changes = {
        pk: (was, parsed.sides[name, pair])
        for name, pair, pk, was in own.values_list(
            "rater__name", "conversation", "pk", "is_swapped"
        )
        if parsed.sides.get((name, pair), was) != was
    }
    bulk.execute_many(_SET, [(now, pk) for pk, (_, now) in changes.items()])
    run.before["sides"] = {pk: was for pk, (was, _) in changes.items()}


def restore_sides(run: ImportRun) -> None:
    bulk.execute_many(_SET, [(was, int(pk)) for pk, was in run.before.get("sides", {}).items()])
