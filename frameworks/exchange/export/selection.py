"""Which studies and raters an export covers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.crypto import salted_hmac

from frameworks.models import Kind, Phase, Rater, Rating, Study, match_key
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed, quoted

HeaderAndRows = tuple[Sequence[str], Iterable[Sequence[Any]]]


@dataclass
class Selection:
    studies: list[Study]
    kinds: Sequence[str] = ()
    names: Sequence[str] = ()
    gold: bool = False
    pseudonyms: bool = False
    include_uncounted: bool = False
    notes: list[str] = field(default_factory=list)  # what the layout left out

    def __post_init__(self) -> None:
        if not self.studies:
            raise Refusal("There is no study to export. The demo is left out unless you name it.")
        self.names = [match_key(name) for name in self.names]
        known = set(Rater.objects.filter(study__in=self.studies).values_list("name", flat=True))
        if unknown := [name for name in self.names if name not in known]:
            raise Refusal(f"No chosen study has a rater called {listed(map(quoted, unknown))}.")

    def name_of(self, rater: Rater) -> str:
        """Return the rater's name, or a pseudonym if those were asked for.

        A pseudonym is the same in every export, and cannot be traced without the site's key.
        """
        if not self.pseudonyms or rater.kind == Kind.LLM or rater.pooled:
            return rater.name
        return f"rater-{salted_hmac('pseudonym', rater.name, algorithm='sha256').hexdigest()[:12]}"

    @property
    def added_columns(self) -> tuple[str, ...]:
        return ("counted",) if self.include_uncounted else ()

    def added_cells(self, is_counted: bool) -> tuple[bool, ...]:
        return (is_counted,) if self.include_uncounted else ()

    def raters(self, study: Study) -> list[Rater]:
        return [
            rater
            for rater in self._asked_for(study)
            if rater.is_counted or (self.include_uncounted and not rater.forbids_use)
        ]

    def left_out(self, study: Study) -> Iterator[str]:
        """Describe the ratings by the chosen raters that the export leaves out."""
        ratings = Rating.objects.filter(submission__rater__study=study)
        uncounted = [rater for rater in self._asked_for(study) if not rater.is_counted]
        idle = [] if self.include_uncounted else [r for r in uncounted if not r.forbids_use]
        for raters, why in (
            (idle, "excluded or not qualified"),
            ([r for r in uncounted if r.forbids_use], "who asked for that"),
        ):
            if raters:
                theirs = counted(ratings.filter(submission__rater__in=raters).count(), "rating")
                yield f"{theirs} by {counted(len(raters), 'rater')} {why}"
        kept = {rater.pk for rater in self.raters(study)}
        seen = ratings.filter(submission__phase=Phase.PRACTICE)
        if count := sum(pk in kept for pk in seen.values_list("submission__rater", flat=True)):
            yield f"{counted(count, 'rating')} on conversations that the rater had as practice"

    def omissions(self) -> list[str]:
        return [
            f"Left out of {study.slug}: {'; '.join(parts)}."
            for study in self.studies
            if (parts := list(self.left_out(study)))
        ]

    def _asked_for(self, study: Study) -> list[Rater]:
        return [
            rater
            for rater in study.raters.all()
            if (not self.kinds or rater.kind in self.kinds)
            and (not self.names or rater.name in self.names)
        ]
