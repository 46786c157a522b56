"""Chooses the results that a study reports, so that its HTML report and its methods agree."""

from frameworks.reports.agreement import rounds
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import CORRECTED
from frameworks.reports.results import metrics, self_ratings, turns
from frameworks.reports.results.finding import Finding, finding_of, with_usual_field

# The function that writes a page's leading sentence, by the table that the sentence rests on.
_LEADS = {
    "course": turns.course_sentence,
    "poor_turn": turns.poor_turn_sentence,
    "metrics_and_ratings": metrics.differing_metrics,
    "metric_validity": metrics.closest_metric,
    "prediction": self_ratings.prediction_sentence,
}


def finding(analysis: Analysis) -> Finding | None:
    """Return the finding of Compare groups, unless it is only the ratings' plain mean."""
    found = finding_of(with_usual_field(analysis)) if analysis.study.pk is not None else None
    return found if found and (found.compares or found.source == CORRECTED) else None


def leads(analysis: Analysis) -> dict[str, str]:
    """Return the leading sentence of each other page that has a result, by its table's name."""
    if analysis.study.pk is None:
        return {}
    found = {}
    if analysis.study.previous_round and any(
        row["p"] is not None for row in rounds.rounds.all_rows(analysis)
    ):
        found["rounds"] = rounds.change_sentence(analysis)
    return found | {name: text for name, write in _LEADS.items() if (text := write(analysis))}
