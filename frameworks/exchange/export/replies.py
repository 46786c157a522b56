"""The `replies` layout, which lists every reply of the LLM judges, including failures."""

import json
from collections.abc import Iterator
from typing import Any

from frameworks.exchange.export.ratings import WHO, number, stamp
from frameworks.exchange.export.selection import HeaderAndRows, Selection
from frameworks.models import JudgeReply

_KEPT = ("failure", "reason", "model", "prompt_tokens", "completion_tokens", "raw")


def replies_layout(selection: Selection) -> HeaderAndRows:
    def rows() -> Iterator[tuple[Any, ...]]:
        for study in selection.studies:
            raters = {rater.pk: rater for rater in selection.raters(study)}
            replies = JudgeReply.objects.filter(judge__rater__study=study).values(
                "judge__rater", "conversation__key", "turn", "dimension__key", "repeat", "value",
                "sent", "created_at", *_KEPT,
            )  # fmt: skip
            for one in replies.iterator():
                if rater := raters.get(one["judge__rater"]):
                    value = None if one["failure"] else number(one["value"])
                    yield (
                        *(study.slug, one["conversation__key"], one["turn"] or None),
                        *(selection.name_of(rater), rater.kind),
                        *(one["dimension__key"], one["repeat"], value),
                        *(one[name] for name in _KEPT),
                        *(json.dumps(one["sent"]), stamp(str(one["created_at"]))),
                        *selection.added_cells(rater.is_counted),
                    )

    header = (*WHO, "dimension", "repeat", "answer", *_KEPT, "sent", "received_at")
    return (*header, *selection.added_columns), rows()
