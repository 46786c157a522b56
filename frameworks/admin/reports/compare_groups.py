"""The Compare groups page: its finding, its choices, and a checklist of steps.

The steps lead to a result in which an LLM judge's bias is corrected with gold ratings.
"""

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context
from frameworks.admin.reports.result_cards import Card, chart_of
from frameworks.judges.example_contexts import ratable
from frameworks.models import GOLD
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.data.units import contexts_in, units_of
from frameworks.reports.labels import CORRECTED, FIELD
from frameworks.reports.output.finding_table import finding_table
from frameworks.reports.results import outcomes
from frameworks.reports.results.finding import Basis, Finding, finding_of, with_usual_field
from frameworks.reports.results.finding_sentences import sentences_on
from frameworks.reports.results.grouping import CONTEXT, CONVERSATION, has_unshared_contexts
from frameworks.reports.results.sources import examples_in, is_judge, judges_in
from frameworks.wording import quoted

# The reader's choices that are passed on in the URLs of the page's charts and downloads.
_CARRIED = ("rater", "unit", "sample", "outcome")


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
    analysis = with_usual_field(analysis)
    options = {name: getattr(choices, name) for name in _CARRIED}
    options["shared_contexts"] = "true" if choices.shared_contexts else ""
    finding, steps = finding_of(analysis), steps_of(analysis)
    card = finding and _card(finding)
    comparing = {
        "field": analysis.field,
        "alternatives": _alternatives(analysis),
        "units": _units_to_offer(analysis),
        "has_unshared_contexts": has_unshared_contexts(analysis),
        "is_of_ratings": not finding or finding.source != FIELD,
        "has_groups": not finding or finding.compares,
        "steps": steps,
        "is_reportable": not finding or finding.is_reportable,
        "needs_steps": not analysis.study.has_chats and needs_steps(finding, steps),
    }
    has_samples = len(analysis.study.samples.all()) > 1 and comparing["is_of_ratings"]
    comparing["has_options"] = (
        comparing["units"] or comparing["has_unshared_contexts"] or has_samples
    )
    options |= {"field": analysis.field, "lead": choices.dimension}
    return {"comparing": comparing, "cards": [card] if card else [], "options": options}


def _card(finding: Finding) -> Card | None:
    if not (sentences := sentences_on(finding)):
        return None
    analysis, more = finding.analysis, {"length_bias": "Ratings against length"}
    if analysis.field in fields.with_few_values(analysis):
        more["differences"] = "Kruskal-Wallis tests"
    downloads = {"estimates": "Shares" if finding.dimension.option else "Means"}
    reading = ["Brackets and bars hold 95% intervals."]
    if finding.compares:
        downloads = {"contrasts": "Differences"} | downloads
        reading.append(
            "Go by what is called clear, and not by whether intervals overlap or exclude 0."
        )
    if finding.source == CORRECTED:
        reading.append(
            "The corrected figure estimates what the panel would have found, had it rated "
            "everything. Report that or gold's, and never an uncorrected one."
        )
    if finding.dimension.option and finding.source in (GOLD, CORRECTED):
        reading.append("Gold gives each option its share of the panel's votes.")
    if finding.dimension.option and finding.source == CORRECTED:
        reading.append("Each option is corrected by itself, so shares need not sum to 100%.")
    has_grid = finding.has_many_groups
    return Card(
        "contrasts",
        sentences._replace(method=[*reading, *sentences.method]),
        downloads,
        chart=chart_of(finding.chart, finding.charted),
        figures=finding_table(finding),
        more_downloads=more,
        more_chart=chart_of("contrasts", finding.charted, is_shown=False) if has_grid else None,
    )


def needs_steps(finding: Basis | None, steps: Context) -> bool:
    """Tell whether a sample, more gold or a judge could still improve the finding."""
    if finding is None:
        return True
    if finding.source == CORRECTED:
        return not (steps["is_rated"] and steps["is_judged"])
    return finding.source != FIELD and not finding.is_of_everything


def _alternatives(analysis: Analysis) -> dict[str, list[str]]:
    """List the values that the reader can choose from, for each of the page's choices."""
    return {
        "field": fields.comparable(analysis),
        "outcome": outcomes.available(analysis),
        "unit": list(dict.fromkeys([CONVERSATION, CONTEXT, *fields.descriptions_of(analysis)])),
        "sample": [sample.name for sample in analysis.study.samples.all()],
        "dimension": [one.name for one in (*analysis.dimensions, *analysis.amounts)],
    }


def _units_to_offer(analysis: Analysis) -> list[str]:
    """List the independent units, or none if only single conversations could be the unit."""
    contexts = contexts_in(analysis).numbers.tolist()
    others = [CONTEXT] if len(set(contexts)) < len(contexts) else []
    others += [name for name in fields.descriptions_of(analysis) if name != analysis.field]
    if not (others or analysis.unit or units_of(analysis).name != CONVERSATION):
        return []
    return list(dict.fromkeys([CONVERSATION, *others, analysis.unit or CONVERSATION]))


def steps_of(analysis: Analysis) -> Context:
    """Return the study's progress in drawing a sample, rating it, and running an LLM judge.

    Conversations that serve as examples in the raters' guidelines are never rated, so a step can be
    complete without them.
    """
    study, drawn = analysis.study, sample_of(analysis)
    judges = [rater for rater in judges_in(analysis) if is_judge(analysis, rater.name)]
    judge = max(judges, key=lambda r: len(analysis.conversations_of(r)), default=None)
    judged = analysis.conversations_of(judge).tolist() if judge else []
    to_judge = ratable(study, analysis.judges.get(judge.pk) if judge else None)
    return {
        "drawn": drawn,
        "is_rated": drawn and drawn.without_gold <= set(examples_in(analysis)),
        "judge": judge,
        "judged": len(judged),
        "is_judged": bool(judged) and set(to_judge.values_list("pk", flat=True)) <= set(judged),
    }
