"""What the reader of a report page has chosen, kept in the address so that it can be shared."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.http import HttpRequest

from frameworks.models import Study
from frameworks.studies import gold_sets

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

MEASURES = {
    "kappa": "Quadratic kappa",
    "f1_weighted": "F1, weighted",
    "f1_macro": "F1, macro",
    "f1_binary_mean": "F1, mean over thresholds",
}
SPACINGS = {"scale": "Scale", "rank": "Rank, as published"}


@dataclass
class Choices:
    measure: str
    spacing: str
    gold: str

    measures = MEASURES
    spacings = SPACINGS

    @classmethod
    def of(cls, request: HttpRequest) -> "Choices":
        measure, spacing = request.GET.get("measure", ""), request.GET.get("spacing", "")
        return cls(
            measure if measure in MEASURES else "kappa",
            spacing if spacing in SPACINGS else "scale",
            request.GET.get("gold", ""),
        )

    @property
    def measure_label(self) -> str:
        return MEASURES[self.measure]

    def analysis(self, study: Study) -> "Analysis":
        """NumPy and pandas load here, so that starting and rating never pay for them."""
        from frameworks.reports.analysis import Analysis

        return Analysis.of(study, gold_sets.chosen(study, self.gold), self.spacing)
