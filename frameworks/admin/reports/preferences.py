"""The Preferences page, which takes the place of Compare groups in a study that rates pairs."""

from dataclasses import replace

from frameworks.admin.reports import compare_groups
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context
from frameworks.admin.reports.result_cards import Card, chart_of
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import CORRECTED
from frameworks.reports.output.preference_table import preference_table
from frameworks.reports.results.preference_sentences import sentences_on_preference
from frameworks.reports.results.preferences import matches_in
from frameworks.reports.results.preferred import Preferred, leading_preference


def context_of(choices: Choices, analysis: Analysis) -> Context:
    lead, steps = leading_preference(analysis), compare_groups.steps_of(analysis)
    samples, matches = (
        [sample.name for sample in analysis.study.samples.all()],
        matches_in(analysis),
    )
    comparing = {
        "alternatives": {"sample": samples},
        "is_of_ratings": True,
        "has_groups": True,
        "has_options": len(samples) > 1,
        "steps": steps,
        "is_reportable": not lead or lead.is_reportable,
        "needs_steps": bool(matches.systems) and compare_groups.needs_steps(lead, steps),
    }
    options = {name: getattr(choices, name) for name in ("rater", "unit", "sample")}
    return {
        "comparing": comparing,
        "cards": [_card(lead)] if lead else [],
        "left_out": [] if matches.systems else matches.left_out,
        "options": options | {"lead": choices.dimension},
    }


def _card(lead: Preferred) -> Card:
    reading = [
        "A win scores 1, a tie ½ and a loss 0, and the win rate is the mean of the pairs' scores.",
        "A pair on which the raters, or a judge's two orders, are split is shown among the ties, "
        "and keeps its exact score in the rate.",
    ]
    if not lead.has_two_systems:
        reading.append("A system's mean win rate counts each opponent equally.")
    if lead.source == CORRECTED:
        reading.append(
            "The corrected rate estimates what the panel would have found, had it rated every "
            "pair. Report that or gold's, and never an uncorrected one."
        )
    sentences = sentences_on_preference(lead)
    return Card(
        "preferences",
        sentences._replace(method=[*reading, *sentences.method]),
        {"preferences": "Win rates"},
        chart=chart_of("preferences", replace(lead.analysis, only_dimension=lead.dimension.name)),
        figures=preference_table(lead),
    )
