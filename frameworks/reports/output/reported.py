"""Chooses the results that a study reports, so that its HTML report and its methods agree."""

from dataclasses import replace

from frameworks.reports.agreement import rounds
from frameworks.reports.agreement.verdicts import VerdictSentence, given_verdicts
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import CORRECTED
from frameworks.reports.results import metrics, self_ratings, turns
from frameworks.reports.results.estimates_and_contrasts import estimates
from frameworks.reports.results.finding import Finding, finding_of, with_usual_field
from frameworks.reports.results.preferences import preferences
from frameworks.reports.results.preferred import Preferred, leading_preference

# The function that writes a page's leading sentence, by the table that the sentence rests on.
_LEADS = {
    "course": turns.course_sentence,
    "poor_turn": turns.poor_turn_sentence,
    "metrics_and_ratings": metrics.differing_metrics,
    "metric_validity": metrics.closest_metric,
    "prediction": self_ratings.prediction_sentence,
}


def verdicts(analysis: Analysis) -> list[VerdictSentence]:
    """Return the verdicts that can be given on the raters in `analysis.only`."""
    return given_verdicts(analysis, analysis.only) if analysis.only else []


def on_gold_set_aside(analysis: Analysis) -> Analysis:
    """Return a copy that scores judges on the gold set aside.

    It lists only the judges that a manager has chosen to test there. Showing any other judge's
    result would spend that test without its being counted.
    """
    judges = analysis.judges.values() if len(analysis.set_aside) else ()
    tested = {judge.rater_id for judge in judges if judge.is_tested}
    only = [rater for rater in analysis.only or () if rater.pk in tested]
    return replace(analysis, judged_part="set aside", only=only)


def finding(analysis: Analysis) -> Finding | None:
    """Return the finding of Compare groups, if it is worth a co-author's time.

    The ratings' plain mean is not. Nor is a comparison that nobody asked for, by a field whose
    groups are too small to test.
    """
    if estimates.why_not_for(analysis):
        return None
    if analysis.study.pk is None or not (found := finding_of(with_usual_field(analysis))):
        return None
    if not found.compares:
        return found if found.source == CORRECTED else None
    is_asked_for = analysis.field or fields.systems_of(analysis)[0]
    return found if is_asked_for or is_tested(found) else None


def preference(analysis: Analysis) -> Preferred | None:
    """Return the result that leads the page Preferences, if the study has one."""
    return None if preferences.why_not_for(analysis) else leading_preference(analysis)


def is_tested(found: Finding) -> bool:
    return any(row["p"] is not None for row in found.tested())


def leads(analysis: Analysis) -> dict[str, str]:
    """Return the leading sentence of each other page that has a result, by its table's name."""
    if analysis.study.pk is None:
        return {}
    found = {}
    if analysis.study.previous_round and (
        rounds.rounds.why_withheld(analysis)
        or any(row["p"] is not None for row in rounds.rounds.all_rows(analysis))
    ):
        found["rounds"] = rounds.change_sentence(analysis)
    return found | {name: text for name, write in _LEADS.items() if (text := write(analysis))}
