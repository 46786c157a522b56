"""What the reader of a report page has chosen, read from the page's address.

The choices are kept in the address so that a shared link shows the same figures.
"""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from django.http import HttpRequest

from frameworks.models import Study
from frameworks.reports.data.options import AMONG, ORDERS
from frameworks.reports.labels import GOALS, MEASURES
from frameworks.studies import gold_sets, raters

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

SPACINGS = {"scale": "Scale", "rank": "Rank, as published"}
_FREE_TEXT = ("gold", "rater", "field", "dimension", "unit", "sample", "outcome")
_ONE_OF = {"measure": MEASURES, "spacing": SPACINGS, "among": AMONG, "order": ORDERS, "goal": GOALS}


@dataclass
class Choices:
    hourly_rate: float | None
    difference: float | None
    minutes: float | None
    shared_contexts: bool
    measure: str = "kappa"
    spacing: str = "scale"
    gold: str = ""
    rater: str = ""
    field: str = ""
    among: str = ""
    dimension: str = ""
    order: str = ""
    unit: str = ""
    sample: str = ""
    goal: str = ""
    outcome: str = ""

    measures = MEASURES
    spacings = SPACINGS

    @classmethod
    def of(cls, request: HttpRequest) -> "Choices":
        """Read the choices from the URL's query string. An invalid value is ignored."""
        given = {name: request.GET.get(name, "") for name in request.GET}
        return cls(
            hourly_rate=_number(request, "hourly_rate"),
            difference=_number(request, "difference") or None,
            minutes=_number(request, "minutes") or None,
            shared_contexts=given.get("shared_contexts") == "true",
            **{n: v for n, v in given.items() if n in _FREE_TEXT or v in _ONE_OF.get(n, ())},
        )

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


def _number(request: HttpRequest, name: str) -> float | None:
    text = request.GET.get(name, "")
    return float(text) if re.fullmatch(r"[0-9]{1,9}|[0-9]{0,9}\.[0-9]{1,9}", text) else None


class StudyChoice(NamedTuple):
    """Which studies the Overview compares."""

    offered: list[Study]
    shown: list[Study]
    missing: list[str]  # slugs in the URL that match none of the offered studies

    @classmethod
    def of(cls, request: HttpRequest) -> "StudyChoice":
        """Read `?study=a&study=b`. Without it, every study that is offered is shown.

        A study is offered if it has a gold set. With `?gold=`, the set must have that name.
        """
        offered = Study.objects.with_gold()
        if gold := request.GET.get("gold"):
            offered = [study for study in offered if study.gold_sets.filter(name=gold).exists()]
        slugs = set(request.GET.getlist("study")) - {""}
        shown = [study for study in offered if study.slug in slugs or not slugs]
        return cls(offered, shown, sorted(slugs - {study.slug for study in shown}))

    @property
    def revision(self) -> str:
        """A version string, which changes when a shown study's data or the list of studies does."""
        return "_".join(
            f"{study.pk}.{study.revision}" if study in self.shown else str(study.pk)
            for study in self.offered
        )
