"""The top of the page Compare groups: its finding, and the steps to a result corrected by gold."""

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.labels import FIELD
from frameworks.reports.output import charts
from frameworks.reports.results import outcomes
from frameworks.reports.results.finding import finding_of, sentences_on, with_usual_field
from frameworks.reports.results.grouping import CONTEXT, CONVERSATION, has_unshared_contexts
from frameworks.reports.results.sources import judges_in
from frameworks.reports.tables import TABLES
from frameworks.wording import quoted

# The choices that the addresses of the page's charts and downloads repeat.
_CARRIED = ("rater", "unit", "sample", "dimension", "outcome")


def drop_unknown_choices(choices: Choices, analysis: Analysis) -> list[str]:
    """Clear each choice that the study does not have, and return a notice for it."""
    notices = []
    for name, known in _alternatives(analysis).items():
        if (chosen := getattr(choices, name)) and chosen not in known:
            notices.append(
                f"Ratings cannot be compared by {quoted(chosen)}, so it is ignored."
                if name == "field"
                else f"There is no {name} {quoted(chosen)}, so it is ignored."
            )
            setattr(choices, name, "")
    if choices.outcome:
        choices.dimension = ""
    # The address keeps `shared_contexts` when the reader picks a field to which it does not apply.
    if choices.shared_contexts:
        choices.shared_contexts = has_unshared_contexts(
            with_usual_field(choices.applied_to(analysis))
        )
    return notices


def context_of(choices: Choices, analysis: Analysis) -> Context:
    options = {name: getattr(choices, name) for name in _CARRIED}
    options |= {
        "shared_contexts": "true" if choices.shared_contexts else "",
        "field": analysis.field,
    }
    finding = finding_of(analysis)
    # The published study's tables are for download only.
    has_groups = analysis.field in fields.with_few_values(analysis)
    published = ["differences", "length_bias"] if has_groups else ["length_bias"]
    comparing: Context = {
        "field": analysis.field,
        "alternatives": _alternatives(analysis),
        "options": options,
        "has_unshared_contexts": has_unshared_contexts(analysis),
        "steps": None if finding and finding.source == FIELD else _steps(analysis),
        "published_options": {name: options[name] for name in ("rater", "unit", "field")},
        "published": [TABLES[name] for name in published],
    }
    if finding and (sentences := sentences_on(finding)):
        shown = finding.charted
        comparing |= {
            "sentences": sentences,
            "chart_options": options | {"dimension": shown.only_dimension},
            "charts": {name: charts.version(name, [shown]) for name in finding.charts},
        }
    return comparing


def _alternatives(analysis: Analysis) -> dict[str, list[str]]:
    """List the values that the reader can choose from, for each of the page's choices."""
    return {
        "field": fields.comparable(analysis),
        "outcome": outcomes.available(analysis),
        "unit": list(dict.fromkeys([CONVERSATION, CONTEXT, *fields.descriptions_of(analysis)])),
        "sample": [sample.name for sample in analysis.study.samples.all()],
        "dimension": [dimension.name for dimension in analysis.dimensions],
    }


def _steps(analysis: Analysis) -> Context:
    """Say how far the study is with drawing a sample, rating the sample, and running a judge.

    The codebook's examples do not count as missing, because nobody is given them to rate.
    """
    study, drawn = analysis.study, sample_of(analysis)
    judge = max(judges_in(analysis), key=lambda r: len(analysis.conversations_of(r)), default=None)
    judged = analysis.conversations_of(judge).tolist() if judge else []
    in_prompt = analysis.judges[judge.pk].examples if judge and judge.pk in analysis.judges else []
    examples = study.conversations.filter(is_example=True).values_list("pk", flat=True)
    to_judge = study.conversations.with_text().filter(is_example=False)
    to_judge = to_judge.exclude(match_key__in=in_prompt)
    return {
        "drawn": drawn,
        "is_rated": drawn and drawn.without_gold <= set(examples),
        "judge": judge,
        "judged": len(judged),
        "is_judged": bool(judged) and set(to_judge.values_list("pk", flat=True)) <= set(judged),
    }
