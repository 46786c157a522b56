"""Simulated ratings, put through the same code that makes a study's reports."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.measuring import show, sized
from frameworks.reliability.answers import ITEM_BASE, Answers, Floats

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

# ATTUNE_STUDIES makes a run shorter, or its rates more exact.
STUDIES = int(os.environ.get("ATTUNE_STUDIES", sized(1000, tiny=2)))
# So many conversations give a figure that is taken as its true value.
POPULATION = sized(100_000, tiny=500)
# The mean of the conversations' true level. The second puts 90% of the answers on the lowest point.
SHAPES = {"even": 3.0, "skewed": -0.1}

_numbers = count(1)


def fewer(times: float) -> int:
    """Return the number of studies for a case that is so many times slower than the others."""
    return max(int(STUDIES / times), 1)


def open_site(scratch: Path) -> None:
    """Start Django on an empty site. Call this before importing anything that needs its models."""
    import django

    os.environ["ATTUNE_HOME"] = str(scratch / "simulated")
    os.environ["DJANGO_SETTINGS_MODULE"] = "annotation_site.settings"
    django.setup()
    from frameworks.hosting.upgrade import prepare

    prepare()


def rated(generator: np.random.Generator, levels: Floats, noise: float = 0.75) -> Floats:
    """Return one rater's answers from 1 to 5, for conversations with these true levels."""
    return generator.normal(levels, noise).round().clip(1, 5)


class Design:
    """A stored study without ratings, so that each simulation only has to supply its own."""

    def __init__(
        self,
        conversations: int | Sequence[Mapping[str, str]],
        raters: Mapping[str, str],
        gold: Sequence[str] = (),
        framework: str = "lend_an_ear",
        turns: int = 0,
    ) -> None:
        """Give a number of conversations or each one's fields, and each rater's kind by name.

        With `turns`, so many turns of each conversation are rated, and not the whole.
        """
        from frameworks.models import Conversation
        from frameworks.studies.setup import create_study

        fields = [{}] * conversations if isinstance(conversations, int) else conversations
        self.study = study = create_study(f"study-{next(_numbers)}", framework)
        stored = Conversation.objects.bulk_create(
            Conversation(
                study=study,
                key=f"c{at}",
                match_key=f"c{at}",
                position=at,
                turn_count=2,
                turns=[
                    {"role": "seeker", "text": f"Trouble {at}"},
                    {"role": "supporter", "text": "Tell me" + " more" * int(own.get("more", 1))},
                ],
                metadata=dict(own),
            )
            for at, own in enumerate(fields)
        )
        self.conversations = np.array([one.pk for one in stored])
        rated_turns = np.arange(1, turns + 1) if turns else 0
        self._items = (self.conversations[:, None] * ITEM_BASE + rated_turns).ravel()
        self.raters = {name: study.raters.create(name=name, kind=raters[name]) for name in raters}
        self.gold_set = study.gold_sets.create(name="panel", is_default=True) if gold else None
        if self.gold_set:
            self.gold_set.members.set(self.raters[name] for name in gold)
        study.bump_revision(everything=True)
        self._blank: Analysis | None = None

    def analysis(self, ratings: Mapping[str, Floats], **options: Any) -> "Analysis":
        """Give each rater's answers by item and dimension, with NaN for none.

        The first call fixes the rest of the study, so store samples and the like before it.
        """
        from frameworks.reports.data.analysis import Analysis
        from frameworks.reports.data.snapshot import Snapshot

        blank = self._blank = self._blank or Analysis.of(self.study, self.gold_set)
        dimensions = blank.dimensions[: max(own.shape[1] for own in ratings.values())]
        answers = {}
        for name, table in ratings.items():
            for dimension, values in zip(dimensions, table.T, strict=False):
                given = Answers(self._items, values)[~np.isnan(values)]
                answers[self.raters[name].pk, *dimension.place] = given
        old = blank.snapshot
        digests = dict.fromkeys(answers, 0)  # No simulation reads the checksum.
        snapshot = Snapshot(answers, old.conversations, old.revision, digests, facts=old.facts)
        return replace(blank, snapshot=snapshot, dimensions=dimensions, **options)

    def rows(self, table: str, ratings: Mapping[str, Floats], **options: Any) -> list[dict]:
        from frameworks.reports.tables import TABLES

        return list(TABLES[table].rows([self.analysis(ratings, **options)]))


def show_false_claims(what: str, is_false: Sequence[bool]) -> None:
    show(f"% false: {what}", 100 * float(np.mean(is_false)), f"of {len(is_false):,}", most=8)


def show_coverage(what: str, column: str, rows: Sequence[Mapping[str, Any]], truth: float) -> None:
    """Print how many of the intervals that these rows give for the column hold the truth."""
    ends = [(row[f"{column}_low"], row[f"{column}_high"]) for row in rows]
    held = [low <= truth <= high for low, high in ends if low is not None]
    detail = f"{len(held):,} of {len(rows):,} have one"
    show(f"% covered: {what}", 100 * float(np.mean(held)), detail, least=92)
