"""New ratings that wait in a temporary table of SQLite, which can be filled without its write lock.

Under the lock, one statement then copies them, in half the time that passing them in would take.
"""

import uuid
from collections.abc import Iterable, Mapping

from django.db import transaction

from frameworks.models.database import bulk
from frameworks.models.rating import Rating


class StagedRatings:
    """Only the connection that staged them can store them, and they end when it closes."""

    def __init__(self, answers: Iterable[Mapping[tuple[int, int], float | None]]) -> None:
        """Take each submission's answers, by dimension and turn."""
        name = f"temp.staged_{uuid.uuid4().hex}"
        self._ratings, self._submissions = f"{name}_ratings", f"{name}_submissions"
        bulk.execute(f"CREATE TABLE {self._ratings} (place, dimension, turn, value)")
        bulk.execute(f"CREATE TABLE {self._submissions} (place INTEGER PRIMARY KEY, submission)")
        rows = (
            (place, dimension, turn, value)
            for place, own in enumerate(answers)
            for (dimension, turn), value in own.items()
        )
        bulk.insert_in_batches(self._ratings, 4, rows)

    def store(self, submissions: Iterable[int], run: int | None) -> None:
        """Store them under these submissions, which are in the order of the answers."""
        bulk.insert_in_batches(self._submissions, 2, enumerate(submissions))
        # CROSS JOIN keeps the order of the tables, and so that of the ratings.
        bulk.execute(
            f"""INSERT INTO {Rating._meta.db_table}
            (submission_id, dimension_id, turn, value, run_id)
            SELECT submission, dimension, turn, value, %s
            FROM {self._ratings} CROSS JOIN {self._submissions} USING (place)""",
            run,
        )
        transaction.on_commit(self._drop, robust=True)

    def _drop(self) -> None:
        bulk.execute(f"DROP TABLE {self._ratings}")
        bulk.execute(f"DROP TABLE {self._submissions}")
