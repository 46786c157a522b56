"""Finding the pair that a row of a file names, whether or not the study has it yet."""

from collections.abc import Iterable
from functools import cached_property

from frameworks.exchange.imports.columns import ID
from frameworks.exchange.problems import BadCell
from frameworks.models import ImportRun, Study
from frameworks.studies import pairs
from frameworks.studies.fields import Values
from frameworks.studies.pairs import Found, Two


class PairLookup:
    """Finds pairs by their two conversations, in either order.

    A pair that the study lacks gets a temporary negative key, and the order of its first row.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self.named: dict[int, Two] = {}  # each found pair's `first` and `second`, by its key

    @cached_property
    def systems(self) -> Values:
        return pairs.systems_of(self._study)

    @cached_property
    def _known(self) -> dict[Two, Found]:
        return pairs.stored(self._study)

    def find(self, one: int, other: int) -> Found:
        if one == other:
            raise BadCell("it compares a conversation with itself.", about=ID)
        if (one, other) not in self._known:
            pk = -len(self.named) - 1
            self._known[one, other], self._known[other, one] = Found(pk, False), Found(pk, True)
        found = self._known[one, other]
        self.named[found.pk] = (other, one) if found.is_turned else (one, other)
        return found

    def store(self, wanted: Iterable[int], run: ImportRun) -> dict[int, Found]:
        """Make those of these pairs that are missing. The caller holds the study's lock.

        Return how each is stored, if that differs from the key or the order that `find` gave.
        """
        twos = {pk: self.named[pk] for pk in wanted}
        pairs.add(self._study, twos.values(), run)
        self._known = pairs.stored(self._study)
        for two in twos.values():
            self.find(*two)
        return {pk: now for pk, two in twos.items() if (now := self._known[two]) != (pk, False)}
