"""Remembering an import's options, to reuse for the study's next file with the same headers."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from frameworks.exchange.options import UNSET, Options
from frameworks.exchange.problems import Problem
from frameworks.exchange.reading.table import Table, plain
from frameworks.models import Study

# The options that are remembered, because they describe a file format. Other options, such as the
# rater's name, apply to only one file.
_KEPT = (
    *("columns", "leave_out", "generate_ids", "speakers", "first_speaker", "rater_names", "labels"),
    *("dimension_names", "rows_are_raters", "shift", "decimal_mark", "closing_number", "repeats"),
    *("turn_separator", "encoding"),
)


def digest(what: str, tables: Sequence[Table]) -> str:
    headers = sorted({tuple(sorted(filter(None, map(plain, one.own_header)))) for one in tables})
    return hashlib.sha256(json.dumps([what, headers]).encode()).hexdigest()


def mapping_in(options: Options) -> dict[str, Any]:
    return {name: value for name in _KEPT if (value := getattr(options, name)) != UNSET[name]}


def latest(study: Study, what: str, tables: Sequence[Table]) -> tuple[int, dict[str, Any]]:
    """Return the primary key and saved options of the last import that had the same headers.

    Undone imports are skipped. Return `(0, {})` if there is no such import.
    """
    runs = study.imports.filter(headers=digest(what, tables), undone_at=None)
    return runs.values_list("pk", "mapping").first() or (0, {})


def last_encoding(study: Study) -> str:
    mappings = study.imports.filter(undone_at=None).values_list("mapping", flat=True)
    return next((one["encoding"] for one in mappings if "encoding" in one), "")


def questions_on_shift(study: Study, tables: Sequence[Table], options: Options) -> list[Problem]:
    number, mapping = latest(study, "ratings", tables)
    if options.shift is not None or not (shift := mapping.get("shift")):
        return []
    message = (
        f"Import {number} had the same headers, and {shift} was added to its numbers. Are these "
        f"coded alike? Give --shift={shift} if so, or --shift=0 if not."
    )
    return [Problem(message, asks=("shift", ""))]
