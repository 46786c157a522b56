"""Finds the ratings that were given before an option was added to their question.

Such a rating says nothing about that option. Counting it as "not picked" would lower the option's
share, and would set a rater who lacked the option against a rater who had it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from frameworks.models import Origin, Rater, Status, Study, Submission
from frameworks.reliability.answers import NO_ANSWERS, Answers, Ints
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.snapshot import Snapshot
from frameworks.wording import listed


class AddedOptions:
    def __init__(self, study: Study, snapshot: Snapshot) -> None:
        self._study, self._snapshot = study, snapshot
        self._earlier: dict[int, dict[int | None, Ints]] = {}

    def offered(self, stored: Answers, rater: Rater | None, option: AtLevel) -> Answers:
        """Keep those of the rater's stored values that were given when the option existed.

        For a pooled rater, or None for adjudicated values, leave out each conversation that anybody
        rated before then.
        """
        if (version := self.version_of(option)) == 1:
            return stored
        whose = None if rater is None or rater.pooled else rater.pk
        earlier = self._rated_before(version).get(whose, NO_ANSWERS.items)
        key = "offered", stored, option.space, earlier.tobytes()
        return self._snapshot.remember(key, partial(_since, stored, earlier, option))

    def version_of(self, option: AtLevel) -> int:
        """Return the number of the first version of the codebook that has this option."""
        return self._last_without.get((option.key, option.option), 0) + 1

    def note(self, categories: list[AtLevel]) -> str:
        """Return a sentence on the options that some ratings were given without, or ""."""
        added = dict.fromkeys(
            f"{whole.label}: {option.option_label}"
            for whole in categories
            for option in whole.each_option
            if (version := self.version_of(option)) > 1 and self._rated_before(version)
        )
        if not added:
            return ""
        return (
            f"Added after some ratings: {listed(added)}. An added option's own figures use only "
            "the ratings given since, and its question as a whole uses all. Where several options "
            "can be chosen, the whole's AC1 and exact agreement leave it out."
        )

    @cached_property
    def _last_without(self) -> dict[tuple[str, str], int]:
        """The last version of the codebook without an option, by (dimension, option) keys."""
        if self._study.pk is None or self._study.codebook_number == 1:
            return {}
        return dict(self._each_lacking())

    def _each_lacking(self) -> Iterator[tuple[tuple[str, str], int]]:
        present = {one.key: set(one.option_keys) for one in self._study.dimensions}
        for number, dimensions in self._study.codebooks.values_list("number", "dimensions"):
            for key, wording in dimensions.items():
                if had := {option["key"] for option in wording.get("options", ())}:
                    yield from (((key, new), number) for new in present.get(key, had) - had)

    def _rated_before(self, version: int) -> dict[int | None, Ints]:
        """Return the conversations rated under an earlier version: by rater, and all under None."""
        if version not in self._earlier:
            found: defaultdict[int | None, list[int]] = defaultdict(list)
            earlier = Submission.objects.filter(
                rater__study=self._study, status=Status.SUBMITTED, codebook__lt=version
            )
            for rater, pk in earlier.exclude(origin=Origin.POOL).values_list(
                "rater", "conversation"
            ):
                found[rater].append(pk)
                found[None].append(pk)
            self._earlier[version] = {whose: np.unique(own) for whose, own in found.items()}
        return self._earlier[version]


def _since(stored: Answers, earlier: Ints, option: AtLevel) -> Answers:
    """Drop the values in the `earlier` conversations, unless one of them includes the option.

    That shows that the conversations were coded again with the option, as an import can do.
    """
    assert option.category
    is_earlier = np.isin(stored.conversations, earlier)
    keys_of = option.category.answers.keys_of
    if any(option.option in keys_of(value) for value in np.unique(stored.values[is_earlier])):
        return stored
    return stored[~is_earlier]
