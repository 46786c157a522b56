"""Reading stored metric scores, leaving out those whose conversation has since changed."""

import json
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast

from frameworks.metrics.kinds import KINDS, digest_for
from frameworks.metrics.texts import texts_in
from frameworks.models import Metric, Study
from frameworks.reliability.answers import Floats, Ints

_ROW = np.dtype([("conversation", "i8"), ("value", "f8"), ("note", "O"), ("terms", "O")])
_UNMEASURED = np.array([(0, None, "Not measured", "[]")], _ROW)


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric's scores, with an entry for each conversation."""

    _rows: np.ndarray

    @classmethod
    def of(cls, rows: Iterable[tuple[int, float | None, str, str]]) -> "Scores":
        """Take each conversation's primary key, value, note, and terms as JSON."""
        return cls(np.fromiter(rows, _ROW))

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def conversations(self) -> Ints:
        return self._rows["conversation"]

    @property
    def values(self) -> Floats:
        """The values, with NaN where the note says why there is none."""
        return self._rows["value"]

    @property
    def notes(self) -> np.ndarray:
        return self._rows["note"]

    def terms(self) -> list[list[Any]]:
        """Parse each score's terms. That is slow, and only a system's figure needs them."""
        return json.loads(f"[{','.join(self._rows['terms'].tolist())}]")

    def at(self, conversations: Ints) -> "Scores":
        """Return a score for each of these conversations, which may say that it is unmeasured."""
        places = self.conversations.searchsorted(conversations)
        places[~np.isin(conversations, self.conversations)] = len(self)
        rows = np.append(self._rows, _UNMEASURED)[places]
        rows["conversation"] = conversations
        return Scores(rows)


def current_scores(study: Study) -> dict[Metric, Scores]:
    """Return each metric's scores in order of conversation, with Attune's own metrics first.

    A measurement is left out if its texts, or the way to split them into words, have changed since
    it was made. So no import or undo needs to know about measurements.
    """
    order = [*KINDS, ""]
    metrics = sorted(study.metrics.all(), key=lambda one: order.index(one.kind))
    texts = texts_in(study) if metrics else {}
    found, shared = {}, dict[Hashable, dict[int, str]]()
    for metric in metrics:
        if (inputs := metric.kind and KINDS[metric.kind].inputs) not in shared:
            shared[inputs] = {pk: digest_for(metric.kind, own) for pk, own in texts.items()}
        found[metric] = _with_digests(metric, shared[inputs])
    return found


def _with_digests(metric: Metric, digests: Mapping[int, str]) -> Scores:
    """Read the scores that have their conversation's digest, or none."""
    stored = metric.measurements.order_by("conversation")
    rows = stored.values_list("conversation", "value", "note", Cast("terms", TextField()), "digest")
    return Scores.of(row[:4] for row in rows.iterator() if row[4] in ("", digests.get(row[0])))
