"""Storing which conversation of a pair an imported rating had on the left."""

from frameworks.exchange.imports.ratings.parsing import Parsed
from frameworks.models import ImportRun, Submission
from frameworks.models.database import bulk

_SET = f"UPDATE {Submission._meta.db_table} SET is_swapped = %s WHERE id = %s"
_TWO = "conversation__first", "conversation__second"


def write_sides(run: ImportRun, parsed: Parsed) -> None:
    """Give the side to each submission whose ratings this import has stored.

    For undoing, it keeps which conversation was on the left, since a pair's order can change.
    """
    own = Submission.objects.filter(ratings__run=run).distinct()
    rows = own.values_list("rater__name", "conversation", "pk", "is_swapped", *_TWO)
    changes, run.before["sides"] = [], {}
    for name, pair, pk, was, *two in rows:
        if (now := parsed.sides.get((name, pair), was)) != was:
            changes.append((now, pk))
            run.before["sides"][pk] = None if was is None else two[was]
    bulk.execute_many(_SET, changes)


def restore_sides(run: ImportRun) -> None:
    if before := run.before.get("sides"):
        rows = Submission.objects.filter(rater__study=run.study).values_list("pk", _TWO[1])
        found = ((before[str(pk)], second, pk) for pk, second in rows if str(pk) in before)
        bulk.execute_many(_SET, [(left and left == second, pk) for left, second, pk in found])
