"""The report's tables. The command, the pages and the downloads all take their rows from here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

Row = dict[str, Any]
PROVENANCE = ("gold", "spacing", "version", "checksum")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    reading: str
    source: str  # module.function, imported on use so that listing the tables loads no NumPy
    columns: tuple[str, ...]
    brief: tuple[str, ...]  # the columns that fit a terminal or a page
    needs_gold: bool = False

    @property
    def header(self) -> tuple[str, ...]:
        return "study", *self.columns, *PROVENANCE

    def rows(self, analyses: Iterable["Analysis"]) -> Iterator[Row]:
        module, function = self.source.split(".")
        compute = getattr(import_module(f"{__name__}.{module}"), function)
        for analysis in analyses:
            fixed = {"study": analysis.study.slug, **analysis.provenance}
            for row in compute(analysis):
                yield dict.fromkeys(self.header) | row | fixed


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_PAIR_COLUMNS = _names(
    "dimension rater_a rater_b n kappa kappa_low kappa_high se p spearman kendall f1_weighted "
    "f1_macro f1_binary_mean exact within_one bias note z spearman_low spearman_high spearman_p"
)
_PAIR_BRIEF = _names(
    "dimension rater_a rater_b n kappa kappa_low kappa_high p spearman f1_weighted exact bias note"
)

TABLES = {
    table.name: table
    for table in (
        Table(
            "gold",
            "Each rater against gold",
            "Kappa is 1 for perfect agreement and 0 for no better than chance. "
            "A member of the gold set is scored against the other members.",
            "pairs.against_gold",
            _PAIR_COLUMNS,
            _PAIR_BRIEF,
            needs_gold=True,
        ),
        Table(
            "pairs",
            "Every pair of raters",
            "Kappa asks whether two raters give the same answers, and Spearman only whether they "
            "put conversations in the same order. Bias is how much higher the second one rates.",
            "pairs.every_pair",
            _PAIR_COLUMNS,
            _PAIR_BRIEF,
        ),
    )
}
