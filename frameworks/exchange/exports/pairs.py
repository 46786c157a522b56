"""The columns that name a pair in an export. Only an export with a study of pairs has them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import Study
from frameworks.studies import pairs
from frameworks.studies.fields import fields_of_singles
from frameworks.studies.systems import systems_in

Layout = Callable[[Selection], Rows]

COLUMNS = ("versus", "system", "versus_system")


class Named(NamedTuple):
    """A pair as a file names it. Its ratings say how `conversation_id` compares."""

    conversation_id: str
    versus: str | None = None
    system: str | None = None
    versus_system: str | None = None

    def left(self, is_swapped: bool | None) -> str | None:
        return None if is_swapped is None else self.versus if is_swapped else self.conversation_id


def named_in(study: Study, with_systems: bool = True) -> dict[str, Named]:
    """Return each of the study's pairs, by the pair's own id."""
    if not study.has_pairs:
        return {}
    systems = pairs.systems_of(study) if with_systems else {}
    rows = study.items.values_list("key", "first__key", "second__key", "first", "second")
    return {key: Named(a, b, *(systems.get(pk or 0) for pk in two)) for key, a, b, *two in rows}


def score_of(value: float | None) -> float | None:
    """Return a stored preference as a score: 1 for better, 0.5 for a tie and 0 for worse."""
    return None if value is None else value / 2


def naming_pairs(layout: Layout) -> Layout:
    """Make a layout name each pair by its two conversations and their systems.

    The layout's first two columns must be `study` and `conversation_id`.
    """

    def with_pairs(selection: Selection) -> Rows:
        rows, names = layout(selection), {}
        header: Any = next(rows)
        for study in (one for one in selection.studies if one.has_pairs):
            is_kept = systems_in(fields_of_singles(study))[0] not in selection.dropped_fields
            names[study.slug] = named_in(study, is_kept)
        yield *header[:2], *COLUMNS, *header[2:]
        for slug, key, *cells in rows:
            if slug in names and key not in names[slug]:  # It was made during this export.
                continue
            yield slug, *(names[slug][key] if slug in names else Named(key)), *cells

    @wraps(layout)
    def chosen(selection: Selection) -> Rows:
        return (with_pairs if selection.has_pairs else layout)(selection)

    return chosen
