"""The top of the Compare groups page: its main finding, and a checklist of steps.

The steps lead to a result in which an LLM judge's bias is corrected with gold ratings.
"""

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

# The reader's choices that are passed on in the URLs of the page's charts and downloads.
_CARRIED = ("rater", "unit", "sample", "dimension", "outcome")


def drop_unknown_choices(choices: Choices, analysis: Analysis) -> list[str]:
    """Clear each choice that names something the study lacks, such as a deleted sample.

    Returns a notice for the reader about each cleared choice.
    """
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
    # Turn `shared_contexts` off where it does not apply. It stays in the URL when the reader
    # switches to comparing by another field.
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
    # These tables repeat the published paper's analyses. The page only links to their downloads.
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
    """Return the study's progress in drawing a sample, rating it, and running an LLM judge.

    Conversations that serve as examples in the raters' guidelines are never rated, so a step can be
    complete without them.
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
