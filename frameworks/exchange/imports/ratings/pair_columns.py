"""Finding the columns that name the two conversations in a file of preferences.

`versus` names the second conversation in the way that the first is named: by its id, or by its
system if the row also has a context.
"""

from collections.abc import Iterator
from typing import NamedTuple

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.names import LEFT, SCORE, VERSUS
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.options import IGNORE
from frameworks.studies.systems import CONTEXT, CONTEXT_NAMES, SYSTEM, SYSTEM_NAMES
from frameworks.wording import quoted

_ENDS = {"a": "b", "1": "2", "first": "second", LEFT: "right", "chosen": "rejected"}
_ENDS |= {"winner": "loser"}
_NOUNS = {"id", "name", "conversation", "conv", "chat", "dialogue", "reply", "response", "item"}
_NOUNS |= {"model", "system", "input"}  # Mechanical Turk writes `Input.id_a`.
_CONTEXTS = f"{CONTEXT_NAMES} questionid promptid {columns.ID_NAMES}"


class _Twins(NamedTuple):
    """Two columns whose headers differ only as `id_a` and `id_b` do."""

    one: int
    other: int


def take(file: RatingsFile) -> None:
    """Give the columns that describe a pair their meanings, before the file is reshaped."""
    twins, versus = list(_twins(file)), file.places(VERSUS) or file.named("versus vs")
    found = dict.fromkeys((at for two in twins for at in two), IGNORE)
    if versus:
        found |= dict.fromkeys(file.named("system versussystem"), IGNORE)
        found |= {columns.only_column(file.table, versus, VERSUS): VERSUS}
        if not file.ids and _holds_systems(file, versus[0]) and not file.known_share(versus[0]):
            found |= dict.fromkeys(file.named(SYSTEM_NAMES)[:1], SYSTEM) | _context(file)
        found |= _scores(file)
    elif twins:
        found |= _best(file, twins)
    found |= {at: LEFT for at in file.named(LEFT) if found.get(at, IGNORE) == IGNORE}
    file.made |= {file.table.header[at]: meaning for at, meaning in found.items()}
    file.refresh()


def require_both(file: RatingsFile) -> None:
    if not (file.ids and columns.place_of(file.taken, VERSUS, file.table) is not None):
        raise columns.missing_column(
            file.table,
            "the conversation that each is compared with" if file.ids else "the pairs",
            f"This study rates pairs, so a row needs the columns {ID} and {VERSUS}. Name them "
            f'with --column "HEADER={ID}" and --column "HEADER={VERSUS}".',
        )


def refuse_pairs(file: RatingsFile) -> None:
    """Refuse a file of preferences where conversations are rated one at a time."""
    named = [at for at in file.named(VERSUS) if not file.dimensions.named(VERSUS)]
    for at in (at for at in named if file.values(at).filled and not file.is_metadata(at)):
        why = (
            "this study rates one conversation at a time"
            if file.has_study
            else "attune score does not take preferences"
        )
        raise file.refusal(
            f"its column {quoted(file.header(at))} shows that it compares pairs, but {why}. "
            "Import it into a study whose questions are preferences. If it holds something else, "
            f"give {columns.mapping(file.table, at, IGNORE)}."
        )


def ends_of(file: RatingsFile) -> set[str]:
    """Return the words, such as `a` or `left`, by which a header marks the first of the two."""
    return _ENDS.keys() & _words(file, file.full_id[-2])


def _words(file: RatingsFile, at: int) -> list[str]:
    return names.words_of(file.header(at).replace("1", " 1").replace("2", " 2")).split()


def _twins(file: RatingsFile) -> Iterator[_Twins]:
    by_words = {tuple(_words(file, at)): at for at in file.free}
    for words, at in by_words.items():
        ends = [word for word in words if word not in _NOUNS]
        if len(ends) == 1 and ends[0] in _ENDS:
            other = by_words.get(tuple(_ENDS.get(word, word) for word in words))
            if other is not None:
                yield _Twins(at, other)


def _best(file: RatingsFile, twins: list[_Twins]) -> dict[int, str]:
    """Choose the two columns with the study's ids, or else those with its systems."""
    of_ids = [two for two in twins if min(map(file.known_share, two)) > 0.5]
    of_systems = [two for two in twins if all(_holds_systems(file, at) for at in two)]
    if len({tuple(file.keys(*two)) for two in of_ids or of_systems}) > 1:
        raise file.refusal(
            "several columns could name the pair. Say which do with "
            f'--column "HEADER={ID}" and --column "HEADER={VERSUS}".',
            "columns",
        )
    if of_systems and not of_ids:
        return {of_systems[0].one: SYSTEM, of_systems[0].other: VERSUS} | _context(file)
    short = [two for two in twins if not file.values(two.one).is_prose]
    return {
        at: meaning
        for two in (of_ids or short)[:1]
        for at, meaning in zip(two, (ID, VERSUS), strict=True)
    }


def _holds_systems(file: RatingsFile, at: int) -> bool:
    return file.values(at).share(file.lookup.is_system) > 0.5


def _context(file: RatingsFile) -> dict[int, str]:
    named = (at for name in _CONTEXTS.split() for at in file.named(name))
    return {} if file.ids or (at := next(named, None)) is None else {at: CONTEXT}


def _scores(file: RatingsFile) -> dict[int, str]:
    """Find the exact values that Attune's exports put beside the words."""
    found = dict.fromkeys(file.named(SCORE) if file.named("value") else (), SCORE)
    for at in file.free:
        name, _, end = file.header(at).rpartition(".")
        if end == SCORE and (dimension := file.dimensions.named(name)):
            found[at] = f"{SCORE} of {dimension.key}"
    return found
