"""Writes the report's methods paragraph, which describes only what was computed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import QuerySet

from frameworks import __version__
from frameworks.llm.model_versions import model_that_answered
from frameworks.models import (
    GOLD,
    Allocation,
    Assistant,
    Chat,
    ChatReply,
    GeneratedReply,
    Judge,
    Phase,
    Qualification,
    Rating,
    Status,
    Submission,
)
from frameworks.reports.agreement.verdicts import epsilon_of
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.participants import participants_in
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import CORRECTED, FIELD, JUDGE, PEOPLE, raters_listed
from frameworks.reports.results import outcomes
from frameworks.reports.results.estimates_and_contrasts import estimates
from frameworks.reports.results.grouping import grouping_by, units_for
from frameworks.reports.results.sources import SET_ASIDE_ONLY
from frameworks.reports.table import Row
from frameworks.studies import samples
from frameworks.wording import counted, listed, quoted


def methods(
    analysis: Analysis, computed: Mapping[str, list[Row]], compared: Analysis | None = None
) -> str:
    """Return the methods paragraph.

    `computed` has the rows of each table in the report, by name. `compared` is the analysis that
    gave the `estimates` table, if the report compares groups.
    """
    single = analysis.single_raters
    sentences = [
        _who_rated_what(analysis),
        analysis.provenance.versions_note,
        *_examples_and_rounds(analysis),
    ]
    sentences += _chats(analysis) if analysis.study.has_chats else []
    sentences += _replies_and_metrics(analysis) if analysis.study.pk else []
    if pooled := listed(rater.name for rater in analysis.active_raters if rater.pooled):
        sentences.append(
            f"The mean of several people's ratings was also analysed as a rater ({pooled})."
        )
    if any(dimension.is_of_turns for dimension in analysis.dimensions):
        sentences.append(
            "Ratings of single turns were analysed apart from those of whole conversations."
        )
    sentences += [_qualification(analysis), _left_out(analysis), _unanswered(analysis)]
    if analysis.study.is_demo:
        made = analysis.study.demo_ratings
        sentences.append(f"The conversations are made up, and their gold is {made}.")
    if len(analysis.members) == 1:
        sentences.append(f"Gold was the ratings of {raters_listed(analysis.members)}.")
    elif analysis.members and (gold := analysis.gold_set):
        needed = gold.members_needed(len(analysis.members))
        sentences.append(
            f"Gold was the {gold.rule} of {raters_listed(analysis.members)}, "
            f"for items that at least {needed} of them rated "
            f"({counted(analysis.gold.count, 'value')}, "
            f"{analysis.gold.partial_count:,} of them rated by only some members). "
            "Members of the panel "
            "were scored against the gold of the other members."
        )
    if analysis.adjudicated:
        sentences.append(
            f"Of gold, {counted(analysis.gold.adjudicated_count, 'value')} came instead from "
            "adjudication with all ratings in view. They entered the descriptions of gold and the "
            "comparisons of other raters with it, but not the members' scores, the verdicts or the "
            f"alternative annotator test. The gold is identified as: {analysis.gold.caption}."
        )
    sentences += [analysis.gold.members_needed_note, analysis.gold_overlap_warnings]
    sentences += [_judge(analysis.judges[r.pk]) for r in single if r.pk in analysis.judges]
    distance = (
        "distance on the scale"
        if analysis.spacing == "scale"
        else "position among the distinct values that each pair used, "
        "after rounding to two decimals"
    )
    # Each key is “table.column”. Its sentence is written only if that column has a figure.
    by_figure = {
        "pairs.kappa": f"Agreement between two raters was Cohen's kappa with "
        f"quadratic weights on {distance}, "
        "tested where items were independent with the standard error of Fleiss, Cohen and Everitt "
        "(1969), beside Spearman's rho and F1 on values rounded to whole numbers, with halves "
        "going to the even one.",
        "verdicts.gap": "Each rater's gap was their kappa with the gold of all members but one, "
        "minus that member's own kappa on the same conversations, averaged over members and "
        "dimensions, leaving out comparisons on fewer than 10 conversations unless all were that "
        "small. With at least 10 conversations, a rater was at the panel's level if the gap's "
        f"interval lay above −{analysis.study.margin:g}, and otherwise below the panel if it lay "
        "below 0. Verdicts by dimension had Holm's correction, except on any primary dimension. "
        "The error rate of a judge's pass was divided by the number of variants tried on that "
        "gold, and while ratings were still arriving a verdict had to hold at 99.7%. A pass stood "
        "only if the panel's own kappa was at least 0.2, and if it held without any member below "
        "the panel and with the rater's own median in place of each gold item that they were given "
        "and did not answer.",
        "alt_test.winning_rate": "The alternative annotator test (Calderon, Reichart and Dror "
        f"2025) used RMSE, epsilon {epsilon_of(analysis):g} and the Benjamini-Yekutieli correction "
        "at 0.05, on the means of the independent units, with at least 30 conversations. A pass "
        "was withheld where a constant answer passed too.",
        "groups.gwet_ac2": "Agreement within groups was Krippendorff's alpha (interval and "
        "ordinal), ICC(2,1) and ICC(2,k) on the items that the whole group rated, and Gwet's AC2 "
        "with quadratic weights.",
        "redundancy.cronbach_alpha": "Redundancy among dimensions was assessed by correlations, "
        "variance inflation and Cronbach's alpha, reversing dimensions on which higher is worse.",
        "self_ratings.kendall": "Seekers' own ratings were compared with observers' by Kendall's "
        "tau-b.",
        "prediction.spearman": "As in Suh et al. (2025), a conversation's score was the mean over "
        "dimensions in each turn and then over turns, or else the mean of the ratings of the "
        "whole. Observers' scores were held against the seekers' own by mean absolute error and "
        "Spearman's rho, and after rounding by accuracy and macro F1, beside always giving the "
        "commonest answer.",
        "variants.p_adjusted": "Models were compared by the difference of their kappas with gold "
        "on the same conversations, with paired intervals, and tests with Bonferroni's correction.",
        "course.mean": "Ratings of turns were averaged by their place among the supporter's turns.",
        "poor_turn.d": "Ratings of whole conversations with and without a turn rated in the worst "
        "quarter of its scale were compared by Cohen's d, with the pooled standard deviation. "
        "For a mean of raters, the difference was also taken within raters, by a regression with "
        "a term for each, over the same standard deviation.",
        "rounds.change": "Rounds were compared by the change in interval alpha among the members "
        "who rated in both, with Holm's correction over the dimensions other than a primary one. "
        "Conversations that had been discussed or made examples were left out of later rounds. "
        "Where the rounds had the same conversations, a change had to hold both with and without "
        "those in the earlier round.",
        "estimates.mean": _estimates(compared) if compared else "",
        "metric_validity.spearman": "Metrics were held against the ratings by Spearman's rho over "
        "all systems' replies, with Holm's correction over the metrics and dimensions.",
    }
    unit = units_of(analysis).name
    sentences.append(
        f"Intervals are 95% t intervals from a jackknife that left out one {unit} "
        "at a time, on the scale of Fisher's z for coefficients, and with four pseudo-units of "
        "weight ¼ each in the spirit of Agresti and Coull (1998)."
    )
    for figure, sentence in by_figure.items():
        table, column = figure.split(".")
        if any(row[column] is not None for row in computed.get(table, ())):
            sentences.append(sentence)
    sentences.append(
        f"The analysis used Attune {__version__} (ratings checksum {analysis.checksum})."
    )
    return " ".join(filter(None, sentences))


def _chats(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    allocations = Allocation.objects.filter(rater__study=study)
    analysed = allocations.filter(rater__in=participants_in(analysis))
    for own, what in ((allocations, "given an assistant"), (analysed, "analysed")):
        sizes = Counter(own.values_list("assistant", flat=True))
        arms = listed((f"{one} ({sizes[one.pk]:,})" for one in study.assistants.all()), 50)
        yield f"The participants {what} numbered {sizes.total():,}: {arms}."
    if allocations.exclude(block=None).exists():
        yield (
            "They were allocated blind, in random blocks that held each assistant once "
            f"(seed {study.chat_settings.seed})."
        )
    replies = ChatReply.objects.filter(to__chat__rater__study=study)
    for one in study.assistants.exclude(model=""):
        model = model_that_answered(one.model, replies.filter(to__chat__assistant=one))
        yield f"The assistant {one} was {model.rstrip(',')}."
    if failed := replies.filter(state=ChatReply.State.FAILED).count():
        yield f"Of {replies.count():,} tries at a reply, {failed:,} failed and were not rated."
    if withdrawn := Chat.objects.filter(rater__study=study).exclude(withdrawn_at=None).count():
        yield f"Participants withdrew {counted(withdrawn, 'chat')}."


def _who_rated_what(analysis: Analysis) -> str:
    raters = counted(len(analysis.single_raters), "rater")
    conversations = counted(analysis.conversation_count, "conversation")
    rated = [
        dimension
        for dimension in analysis.dimensions
        if any(len(analysis.answers(rater, dimension)) for rater in analysis.single_raters)
    ] or analysis.dimensions
    dimensions = counted(len({d.key for d in rated}), "dimension")
    scales = listed(dict.fromkeys(f"{d.scale_min} to {d.scale_max}" for d in rated))
    # An unsaved study comes from a ratings file, which names no kinds of rater and no framework.
    if analysis.study.pk is not None:
        kinds = Counter(rater.kind for rater in analysis.single_raters)
        raters += f" ({', '.join(f'{count} {kind}' for kind, count in kinds.items())})"
        dimensions += f" of the {analysis.study.worded_framework.name} framework"
    return f"{raters} rated {conversations} in all, on {dimensions}, on a scale of {scales}."


def _examples_and_rounds(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    if study.pk is None:
        return
    if study.previous_round:
        yield f"This was round {len(study.rounds)} of rating."
    if examples := set().union(*study.example_keys.values()):
        yield (
            f"The codebook had {counted(len(examples), 'rated example conversation')}, on which "
            "only ratings from before they became examples were counted."
        )
    if len(analysis.set_aside):
        yield (
            f"Of gold, {counted(len(analysis.set_aside), 'conversation')} were set aside at random "
            "for testing judges, and judges' other agreement figures leave them out."
        )


def _left_out(analysis: Analysis) -> str:
    if not analysis.left_out:
        return ""
    excluded = [rater for rater in analysis.left_out if rater.excluded_at]
    reasons = dict.fromkeys(quoted(r.exclusion_reason) for r in excluded if r.exclusion_reason)
    sentences = [f"The ratings of {analysis.provenance.left_out} were left out."]
    if reasons:
        sentences.append(f"Exclusions were for {listed(reasons, 5)}.")
    if asked := sum(rater.forbids_use for rater in excluded):
        sentences.append(f"Of those left out, {asked:,} had asked that their ratings not be used.")
    return " ".join(sentences)


def _qualification(analysis: Analysis) -> str:
    study, everyone = analysis.study, (*analysis.raters, *analysis.uncounted)
    outcomes = Counter(rater.qualification for rater in everyone if rater.qualification)
    if not outcomes:
        return ""
    sentence = (
        f"{counted(outcomes.total(), 'rater')} began a qualification on conversations with gold, "
        f"and {outcomes[Qualification.PASSED]:,} passed or were admitted by a manager."
    )
    if not study.qualification_size:
        return sentence
    least = listed(f"{kappa:g} on {key}" for key, kappa in study.qualification_minimums.items())
    also = f", and a kappa of {least}" if least else ""
    return (
        f"{sentence} As last set, it had {counted(study.qualification_size, 'conversation')} and "
        f"asked for {study.qualification_percent}% of the panel's own mean kappa{also}."
    )


def _unanswered(analysis: Analysis) -> str:
    """Return a sentence that counts the “not applicable” answers, skips and judges' failures."""
    if analysis.study.pk is None:
        return "Answers of “not applicable” were treated as missing."
    raters = analysis.study.raters.counted()
    blank = Rating.objects.blind().filter(submission__rater__in=raters, value=None)
    skips = Submission.objects.filter(rater__in=raters, status=Status.SKIPPED)
    judges = (judge for judge in analysis.judges.values() if judge.rater.is_counted)
    counts = {
        "“not applicable” answer": blank.count(),
        "skipped conversation": skips.exclude(phase=Phase.PRACTICE).count(),
        "failed model request": sum(len(judge.unresolved_failures()) for judge in judges),
    }
    if not any(counts.values()):
        what = "no rating" if GeneratedReply.objects.failures_in(analysis.study) else "nothing"
        return f"No answer was “not applicable”, and {what} was skipped or failed."
    return f"Treated as missing: {listed(counted(n, name) for name, n in counts.items() if n)}."


def _judge(judge: Judge) -> str:
    examples = "no examples"
    if judge.examples:
        examples = f"{counted(len(judge.examples), 'gold example')}, left out of its agreement"
    median = f"; its rating was the median of {judge.repeats} answers" if judge.repeats > 1 else ""
    model = _model_and_temperature(judge, judge.replies.all())
    return f"The judge {judge} was {model}, asked one question at a time, with {examples}{median}."


def _model_and_temperature(asked: Judge | Assistant, replies: QuerySet[Any]) -> str:
    is_default = asked.temperature is None or "temperature" in asked.refused
    at = "its default temperature" if is_default else f"temperature {asked.temperature:g}"
    return f"{model_that_answered(asked.model, replies)} at {at}"


def _replies_and_metrics(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    assistants = Assistant.objects.filter(study__in=study.rounds, generated__failure="")
    yield from map(_assistant, assistants.distinct())
    yield from (f"{text}." for text in GeneratedReply.objects.failures_in(study).values())
    metrics = fields.scores_of(analysis)
    if computed := [f"{one} ({one.signature})" for one in metrics if one.kind]:
        yield f"Each conversation's last reply was measured by {listed(computed, 50)}."
    if imported := [one.name for one in metrics if not one.kind]:
        yield f"Measurements of {listed(imported, 50)} were computed elsewhere."
    if metrics:
        primary = analysis.primary
        apart = f", with the primary dimension, {primary.label}, taken by itself" if primary else ""
        yield f"Claims about metrics had Holm's correction over the metrics and dimensions{apart}."


def _assistant(assistant: Assistant) -> str:
    answered = assistant.generated.filter(failure="")
    retried = answered.filter(failed_tries__gt=0).count()
    model = _model_and_temperature(assistant, answered)
    return (
        f"The system {assistant} was {model}, and replied once to each "
        f"of {counted(answered.count(), 'context')}"
        + (f", to {retried:,} of them only after a failure." if retried else ".")
    )


def _estimates(analysis: Analysis) -> str:
    """Return the methods sentences on how the groups' means were estimated and compared.

    Only the sources of ratings (gold, people, judges) that gave a figure are described.
    """
    grouping = grouping_by(analysis, analysis.field)
    rows = [row for row in estimates.all_rows(analysis) if row["mean"] is not None]
    sources = {row["source"] for row in rows}
    judges = listed(dict.fromkeys(row["rater"] for row in rows if row["source"] == CORRECTED))
    is_slope = grouping.x is not None
    what = rows[0]["dimension"] if FIELD in sources else "rating"
    if is_slope:
        sentences = [f"The {what} was regressed on {grouping.field} by least squares."]
    else:
        sentences = [f"The mean {what} was estimated{grouping.field and f' by {grouping.field}'}."]
    if analysis.outcome == outcomes.MEAN:
        sentences.append(
            "A conversation's rating was its mean over the dimensions, on the first one's scale, "
            "and reversed where higher is worse."
        )
    if grouping.unshared:
        sentences.append("Only the contexts that every group had were used.")
    if any(row["level"] == "turn" for row in rows):
        sentences.append("For ratings of turns, a conversation's value was the mean of its turns.")
    if GOLD in sources:
        sentences.append(_gold(analysis))
    if CORRECTED in sources:
        sentences.append(
            f"The ratings of {judges} were corrected with that gold by prediction-powered "
            "inference (Angelopoulos et al. 2023). A conversation that the judge had not rated got "
            "the judge's mean in its group. A group's mean was gold's, plus b times the judge's "
            "mean on all less its mean where there was gold, where b was the slope of gold on the "
            "judge in that group, held between 0 and 1."
        )
        if any(SET_ASIDE_ONLY in row["note"] for row in rows):
            sentences.append("A judge with an edited prompt was corrected with held-out gold only.")
        if is_slope:
            sentences.append("A corrected slope was the judge's, plus that of gold less the judge.")
    elif JUDGE in sources:
        sentences.append("The judges' means were not corrected for their bias.")
    if PEOPLE in sources and analysis.study.has_chats:
        sentences.append(
            "Participants' ratings of their own chats were analysed apart from others'."
        )
    elif PEOPLE in sources:
        sentences.append("People's ratings were averaged for each conversation.")
        if sample_of(analysis):
            sentences.append(
                "Ratings that favoured the sample were weighted to its strata's sizes."
            )
    sentences.append(
        "These estimates have 95% t intervals from a jackknife that left out one "
        f"{units_for(analysis, grouping).name} at a time, with four pseudo-units added to "
        "each group, and a mean's interval extended toward its longer tail."
    )
    if GOLD in sources or (PEOPLE in sources and not analysis.study.has_chats):
        sentences.append(
            "For several people, and for gold whose members had not all rated every group, a "
            "jackknife over raters added their variance, with Satterthwaite's degrees of freedom."
        )
    if is_slope or len(grouping.labels) > 1:
        sentences.append(_claims(analysis))
    return " ".join(sentences)


def _claims(analysis: Analysis) -> str:
    scope = "" if analysis.outcome else " on all dimensions"
    if scope and (primary := analysis.primary):
        scope += f", except that {primary.title}, the primary dimension, was tested by itself"
    return (
        "A difference was claimed only if it held after Holm's correction over all pairs of groups"
        f"{scope}."
    )


def _gold(analysis: Analysis) -> str:
    """Describe the sample that the estimates' gold came from."""
    if (drawn := sample_of(analysis)) is None:
        return (
            "No random sample was recorded, so all gold was used with equal weights, which assumes "
            "that its conversations were chosen at random."
        )
    sample = drawn.sample
    sizes = listed(f"{one['size']:,}" for one in sample.draws)
    steps = f" It was drawn in steps, to {sizes}." if len(sample.draws) > 1 else ""
    return (
        f"Their gold came from the sample {quoted(sample.name)}: {samples.description(sample)}"
        f"{steps} Of those, {drawn.with_gold:,} had gold, and each was weighted by one over its "
        "chance of being drawn."
    )
