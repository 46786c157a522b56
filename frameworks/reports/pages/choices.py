"""What the reader of a report page has chosen, kept in the address so that it can be shared."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest

from frameworks.models import Study
from frameworks.reports.labels import MEASURES
from frameworks.reports.sections import tabs_of
from frameworks.reports.tables.options import AMONG, ORDERS
from frameworks.studies import gold_sets, raters

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

SPACINGS = {"scale": "Scale", "rank": "Rank, as published"}


@dataclass
class Choices:
    measure: str
    spacing: str
    gold: str
    rater: str
    field: str
    among: str
    dimension: str
    order: str

    measures = MEASURES
    spacings = SPACINGS

    @classmethod
    def of(cls, request: HttpRequest) -> "Choices":
        measure, spacing = request.GET.get("measure", ""), request.GET.get("spacing", "")
        among, order = request.GET.get("among", ""), request.GET.get("order", "")
        return cls(
            measure if measure in MEASURES else "kappa",
            spacing if spacing in SPACINGS else "scale",
            request.GET.get("gold", ""),
            request.GET.get("rater", ""),
            request.GET.get("field", ""),
            among if among in AMONG else "",
            request.GET.get("dimension", ""),
            order if order in ORDERS else "",
        )

    @property
    def measure_label(self) -> str:
        return MEASURES[self.measure]

    def analysis(self, study: Study) -> "Analysis":
        """NumPy and pandas load here, so that starting and rating never pay for them."""
        from frameworks.reports.analysis import Analysis

        analysis = Analysis.of(study, gold_sets.chosen(study, self.gold), self.spacing)
        return replace(
            analysis,
            field=self.field,
            measure=self.measure,
            among=self.among,
            ranked_on=self.dimension,
            order=self.order,
        )

    def narrowed(self, analysis: "Analysis") -> "Analysis":
        """To the chosen rater, or else to those whom the heat map shows."""
        from frameworks.reports.heatmap import without_folded

        if self.rater:
            everyone = *analysis.raters, *analysis.uncounted
            return replace(analysis, only=raters.among(everyone, [self.rater], "The study"))
        return without_folded(analysis)

    def overview_studies(self) -> list[Study]:
        """Those with a gold set, or with one of the chosen name."""
        studies = Study.objects.with_gold()
        return [s for s in studies if not self.gold or s.gold_sets.filter(name=self.gold).exists()]


def opened(request: HttpRequest, study: Study) -> tuple[Choices, "Analysis", dict[str, Any]]:
    """What every page of a study's report starts from."""
    choices = Choices.of(request)
    analysis = choices.analysis(study)
    context = {"study": study, "choices": choices, "analysis": analysis}
    return choices, analysis, context | {"tabs": partial(tabs_of, analysis)}
