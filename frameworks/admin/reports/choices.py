"""What the reader of a report page has chosen, read from the page's address.

The choices are kept in the address so that a shared link shows the same figures.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from django.http import HttpRequest

from frameworks.admin.access import rights_in
from frameworks.models import Study
from frameworks.reports.data.options import OPTIONS, PlainOptions
from frameworks.reports.labels import MEASURES
from frameworks.studies import gold_sets, raters

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

SPACINGS = {"scale": "Scale", "rank": "Rank, as published"}


@dataclass
class Choices(PlainOptions):
    gold: str = ""
    rater: str = ""
    dimension: str = ""

    spacings = SPACINGS

    @classmethod
    def of(cls, request: HttpRequest) -> "Choices":
        """Read the choices from the URL's query string. An invalid value is ignored."""
        choices = cls(rater=request.GET.get("rater", ""))
        # No page shows epsilon or passes it on to its downloads, so an address cannot set it.
        for name in OPTIONS.keys() & request.GET.keys() - {"epsilon"}:
            with suppress(ValueError):
                setattr(choices, name, OPTIONS[name].parse(request.GET.get(name, "")))
        return choices

    @property
    def measure_label(self) -> str:
        return MEASURES[self.measure]

    def analysis(self, study: Study) -> "Analysis":
        """Analyse the study under these choices. This is where NumPy and pandas are loaded."""
        from frameworks.reports.data.analysis import Analysis

        return self.applied_to(Analysis.of(study, gold_sets.chosen(study, self.gold), self.spacing))

    def applied_to(self, analysis: "Analysis") -> "Analysis":
        return analysis.with_choices(vars(self))

    def narrowed(self, analysis: "Analysis") -> "Analysis":
        """Return the analysis with its tables limited to the chosen rater.

        If no rater is chosen, limit them to the raters that the summary's heat map shows.
        """
        from frameworks.reports.agreement.heatmap import without_hidden

        if self.rater:
            everyone = *analysis.raters, *analysis.uncounted
            only = raters.among(everyone, [self.rater], "The study")
            return replace(analysis, only=only, are_named=True)
        return without_hidden(analysis)


class StudyChoice(NamedTuple):
    """Which studies the Overview compares."""

    offered: list[Study]
    shown: list[Study]
    missing: list[str]  # slugs in the URL that match none of the offered studies

    @classmethod
    def of(cls, request: HttpRequest) -> "StudyChoice":
        """Read `?study=a&study=b`. Without it, every study that is offered is shown.

        Every study that the user may read is offered, but for the demo. With `?gold=`, it must have
        a gold set of that name.
        """
        studies = rights_in(request).studies.all()
        if gold := request.GET.get("gold"):
            studies = studies.filter(gold_sets__name=gold)
        offered = list(studies.exclude(source=Study.Source.DEMO))
        slugs = set(request.GET.getlist("study")) - {""}
        shown = [study for study in offered if study.slug in slugs or not slugs]
        return cls(offered, shown, sorted(slugs - {study.slug for study in shown}))

    @property
    def revision(self) -> str:
        """A version string, which changes when a shown study's data or the list of studies does."""
        shown = set(self.shown)
        versions = [(study.pk, study in shown and study.revision + 1) for study in self.offered]
        return hashlib.sha256(str(versions).encode()).hexdigest()[:16]
