"""The methods' paragraphs on who rated: the raters and gold, their training, and LLM judges."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from django.db.models import Count, Exists, OuterRef, Q

from frameworks.models import (
    Consent,
    Judge,
    Kind,
    Origin,
    Participant,
    Phase,
    Qualification,
    QualificationResult,
    Rater,
    Rating,
    Status,
    Submission,
)
from frameworks.models.judge import EXCERPT_BEFORE
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.labels import raters_listed
from frameworks.reports.output.methods.material import model_and_temperature
from frameworks.studies.fields import LEFT_OUT
from frameworks.studies.judge_positions import positions_of
from frameworks.wording import counted, listed

_NOUNS: dict[str, str] = {
    Kind.EXPERT: "expert",
    Kind.CROWD: "crowd worker",
    Kind.LLM: "LLM",
    Kind.SELF: "participant",
}
_UNQUALIFIED: dict[str, str] = {
    Qualification.FAILED: "failed the qualification",
    Qualification.PENDING: "had not finished the qualification",
    Qualification.UNDECIDED: "had an undecided qualification",
}


def who_rated(analysis: Analysis) -> Iterator[str]:
    if kinds := _by_noun(analysis, analysis.single_raters):
        groups = (_named(own, noun) + _workload(analysis, own) for noun, own in kinds.items())
        yield f"The ratings came from {listed(groups)}."
    if pooled := [rater for rater in analysis.active_raters if rater.pooled]:
        means = "Means of several raters were" if pooled[1:] else "A mean of several raters was"
        yield f"{means} analysed like a single rater ({raters_listed(pooled)})."
        if any(
            r.is_live_pool and len(analysis.stored(r, d))
            for r in pooled
            for d in analysis.categories
        ):
            yield "In categories, a pool took its members' commonest answer, and none on a tie."
    if analysis.study.pk is not None:
        yield from _origins(analysis)
    yield from _gold(analysis)


def training_and_exclusions(analysis: Analysis) -> Iterator[str]:
    if analysis.study.pk is not None:
        for describe in (_recruitment, _practice, _qualification, _left_out, _unanswered):
            yield from describe(analysis)


def _by_noun(analysis: Analysis, raters: Iterable[Rater]) -> dict[str, list[Rater]]:
    """Group the raters by what a paper would call one of them, such as “crowd worker”."""
    found = defaultdict(list)
    for rater in raters:
        # A demo's raters have kinds only to show the product. None of them is a real expert.
        noun = "rater" if analysis.study.is_demo else _NOUNS.get(rater.kind, "rater")
        found["pooled rater" if rater.pooled else noun].append(rater)
    return found


def _counted_by_kind(analysis: Analysis, raters: Iterable[Rater]) -> str:
    return listed(_named(own, noun) for noun, own in _by_noun(analysis, raters).items())


def _named(raters: Sequence[Rater], noun: str) -> str:
    # Outside a study with chats, one rater of kind "self" may hold many seekers' own ratings.
    if noun == _NOUNS[Kind.SELF] and not raters[0].is_chat_participant:
        return "the seekers themselves" if len(raters) == 1 else counted(len(raters), "seeker")
    return counted(len(raters), noun)


def _workload(analysis: Analysis, raters: Sequence[Rater]) -> str:
    """Return, in brackets, how many conversations each of these raters rated."""
    size = _span([len(analysis.conversations_of(rater)) for rater in raters], _item(analysis))
    return f" ({size}{' each' if len(raters) > 1 else ''})"


def _item(analysis: Analysis) -> str:
    """Name what was rated. A bare file of ratings has no stored study to ask."""
    return "pair" if any(one.is_preference for one in analysis.dimensions) else "conversation"


def _span(numbers: Collection[int], noun: str) -> str:
    """Return a count such as “3 conversations”, or “2 to 3 conversations” if the numbers vary."""
    least, most = min(numbers), counted(max(numbers), noun)
    return most if least == max(numbers) else f"{least:,} to {most}"


def _origins(analysis: Analysis) -> Iterator[str]:
    """Say whose ratings were imported, and whose words the questions shown in Attune were in."""
    study, everyone = analysis.study, analysis.active_raters
    is_imported = Q(submission__origin=Origin.IMPORT) | Q(run__isnull=False)
    ratings = Rating.objects.blind().filter(submission__rater=OuterRef("pk"))
    ratings = ratings.exclude(submission__origin=Origin.POOL)
    from_files, from_attune = (
        set(study.raters.filter(Exists(ratings.filter(which))).values_list("pk", flat=True))
        for which in (is_imported, ~is_imported)
    )
    imported = [rater for rater in everyone if rater.pk in from_files]
    seen = [rater for rater in everyone if rater.pk in from_attune]
    wording = study.worded_framework.wording.strip()
    if imported and seen:
        part = "Ratings by" if set(imported) & set(seen) else "The ratings of"
        who = _counted_by_kind(analysis, imported)
        yield f"{part} {who} were imported from files, and the rest were collected in Attune."
        yield wording and f"For the latter, {re.sub('^The ', 'the ', wording)}"
    elif imported:
        yield "All ratings were imported from files."
    elif seen:
        yield f"All ratings were collected in Attune. {wording}"


def _recruitment(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    here = Participant.objects.filter(link__study=study).count()
    if joined := here + study.origin.get("joined", 0):
        people = "person" if joined == 1 else "people"
        yield f"Through a recruitment link, {joined:,} {people} joined."
    agreed = set(Consent.objects.filter(rater__study=study).values_list("rater", flat=True))
    if count := sum(rater.pk in agreed for rater in analysis.single_raters):
        yield f"Consent was recorded for {counted(count, 'analysed rater')}."


def _practice(analysis: Analysis) -> Iterator[str]:
    done = Submission.objects.filter(rater__study=analysis.study, status=Status.PRACTISED)
    if sizes := dict(done.values_list("rater").annotate(Count("pk")).order_by()):
        yield (
            f"First, {counted(len(sizes), 'rater')} practised on "
            f"{_span(sizes.values(), _item(analysis))} with feedback; those answers were not "
            "analysed."
        )


def _qualification(analysis: Analysis) -> Iterator[str]:
    """Describe the qualification from its stored results, since its settings may have changed."""
    study = analysis.study
    results = list(QualificationResult.objects.filter(rater__study=study))
    scored = {one.rater_id: one for one in results if one.conversations and not one.is_override}
    if scored:
        marked = [one for one in scored.values() if one.needed is not None]
        percents = {round(100 * (one.needed or 0) / (one.panel_kappa or 1)) for one in marked}
        sizes = [one.conversations for one in marked or scored.values()]
        sentence = f"A qualification on {_span(sizes, f'gold {_item(analysis)}')}"
        if percents:
            shares = " or ".join(f"{percent}%" for percent in sorted(percents))
            sentence += f", which required {shares} of the panel's own mean kappa"
            minimums = study.qualification_minimums
            if least := listed(
                f"{minimums[one.key]:g} on {one.label}"
                for one in study.dimensions
                if one.key in minimums
            ):
                sentence += f" and, as last set, a kappa of {least}"
            sentence += ","
        passed = sum(one.outcome == Qualification.PASSED for one in scored.values())
        also = ", whose answers in it were analysed too" if passed else ""
        yield f"{sentence} was taken by {counted(len(scored), 'rater')}; {passed:,} passed{also}."
    latest = {one.rater_id: one for one in results}
    admitted = earlier = 0
    for rater in analysis.single_raters:
        if rater.qualification == Qualification.PASSED and (last := latest.get(rater.pk)):
            has_passed = rater.pk in scored and scored[rater.pk].outcome == Qualification.PASSED
            admitted += last.is_override and not has_passed
            earlier += bool(rater.earlier_id) and not (last.is_override or has_passed)
    if admitted:
        yield f"The research team admitted {counted(admitted, 'rater')} who had not passed."
    if earlier:
        yield f"In an earlier round, {counted(earlier, 'rater')} had qualified or been admitted."


def _left_out(analysis: Analysis) -> Iterator[str]:
    """Say whose ratings do not count and why, and who withdrew."""
    if analysis.left_out:
        counts = Counter(map(_why_left_out, analysis.left_out))
        reasons = listed((f"{count:,} {why}" for why, count in counts.items()), len(counts))
        others = "other " if analysis.active_raters else ""
        raters = counted(len(analysis.left_out), f"{others}rater")
        yield f"The ratings of {raters} were left out: {reasons}."
    if kept := sum(bool(rater.withdrawn_at) for rater in analysis.single_raters):
        yield f"Of the analysed raters, {kept:,} withdrew but let their ratings be used."
    with_ratings = {*analysis.active_raters, *analysis.left_out}
    everyone = *analysis.raters, *analysis.uncounted
    if gone := sum(bool(rater.withdrawn_at) for rater in everyone if rater not in with_ratings):
        yield f"Another {gone:,} withdrew, and left no ratings."


def _why_left_out(rater: Rater) -> str:
    """Return the words that follow a count of raters, such as “failed the qualification”."""
    asked = "asked that their ratings not be used"
    if rater.exclusion_reason not in ("", LEFT_OUT):
        also = f" who also {asked}" if rater.forbids_use else ""
        return f"excluded for “{rater.exclusion_reason.removesuffix('.')}”{also}"
    if rater.forbids_use:
        return f"who {asked}"
    return "excluded" if rater.excluded_at else f"who {_UNQUALIFIED[rater.qualification]}"


def _unanswered(analysis: Analysis) -> Iterator[str]:
    raters = analysis.study.raters.counted().filter(pooled=False)
    blank = Rating.objects.for_agreement(analysis.study).filter(value=None)
    skips = Submission.objects.filter(rater__in=raters, status=Status.SKIPPED)
    # Failures are counted by question, and a judge may answer several in one request.
    failure = "answer" if any(one.is_joint for one in _judges(analysis)) else "request"
    counts = {
        "“not applicable” answer": blank.filter(submission__rater__in=raters).count(),
        f"skipped {_item(analysis)}": skips.exclude(phase=Phase.PRACTICE).count(),
        f"failed model {failure}": sum(len(one.unresolved_failures()) for one in _judges(analysis)),
    }
    if missing := listed(counted(count, name) for name, count in counts.items() if count):
        yield f"The analysis treated {missing} as missing."


def judges(analysis: Analysis) -> Iterator[str]:
    """Describe the LLMs that Attune itself asked. Of an imported LLM it knows only the ratings."""
    if asked := _judges(analysis):
        for judge in asked:
            yield from _judge(judge, analysis)
        examples = "examples were left out of a judge's agreement"
        examples *= any(one.examples for one in asked)
        if not any(one.is_joint or _has_window(one, analysis) for one in asked):
            yield f"Each request asked one question{examples and f', and {examples}'}."
        elif examples:
            yield f"The {examples}."
    if count := len(analysis.set_aside):
        yield (
            f"For testing judges, {counted(count, f'gold {_item(analysis)}')} were set aside at "
            "random, and left out of the judges' other agreement figures."
        )


def _judges(analysis: Analysis) -> list[Judge]:
    return [analysis.judges[r.pk] for r in analysis.single_raters if r.pk in analysis.judges]


def _judge(judge: Judge, analysis: Analysis) -> Iterator[str]:
    examples = counted(len(judge.examples), "gold example") if judge.examples else "no gold example"
    rule = _by_type(_rated_by(judge, analysis), "median", "commonest")
    median = f"; its rating was the {rule} of {judge.repeats} answers" if judge.repeats > 1 else ""
    model = model_and_temperature(judge, judge.replies.all())
    yield f"The judge {judge} was {model}, with {examples} in its prompt{median}."
    if judge.window is not None and _has_window(judge, analysis):
        before = f"with up to {counted(judge.window, 'turn')} before it and none after"
        yield (
            f"It read each turn {before if judge.window else 'by itself'}, and answered that "
            "turn's questions in one request."
        )
        if judge.examples:
            excerpt = counted(min(judge.window, EXCERPT_BEFORE) + 1, "turn")
            yield f"Examples of turns were excerpts of up to {excerpt}."
    elif any(one.is_of_turns for one in _rated_by(judge, analysis)):
        yield "It read the whole conversation for each question on a turn."
    elif judge.is_joint:
        yield f"It answered a {_item(analysis)}'s questions in one request."
    if analysis.study.has_pairs:
        yield (
            "It was shown each pair in both orders. Win rates used the mean of the two, and in "
            "agreement a pair on which it changed its mind was a tie."
        )
        if (seen := positions_of(judge)).winners:
            yield (
                f"It chose the one shown first in {seen.first_position:.0%} of its answers that "
                f"named a winner, and flipped its winner in {seen.flips:.0%} of comparisons."
            )
        if judge.examples:
            yield "Each example was shown in both orders, and no pair of its context was rated."


def _rated_by(judge: Judge, analysis: Analysis) -> list[AtLevel]:
    stored = analysis.snapshot.answers
    return [one for one in analysis.dimensions if stored.get((judge.rater_id, *one.place))]


def _has_window(judge: Judge, analysis: Analysis) -> bool:
    """Tell whether the judge rated single turns, and saw only a window of each conversation."""
    return judge.window is not None and any(d.is_of_turns for d in _rated_by(judge, analysis))


def _by_type(dimensions: Sequence[AtLevel], of_scales: str, of_categories: str) -> str:
    """Choose the words for these dimensions' types. If they are mixed, give both."""
    if all(one.has_mean for one in dimensions):
        return of_scales
    has_scales = any(one.has_mean for one in dimensions)
    return f"{of_scales} (in categories, the {of_categories})" if has_scales else of_categories


def _gold(analysis: Analysis) -> Iterator[str]:
    members, gold, gold_set = analysis.members, analysis.gold, analysis.gold_set
    if not (gold_set and gold.count):
        return
    who = _counted_by_kind(analysis, members)
    if len(members) == 1:
        yield f"The ratings of {who} were the reference (“gold”)."
    elif members:
        needed = gold_set.members_needed(len(members))
        where = ""
        if gold.partial_count or len({len(analysis.conversations_of(m)) for m in members}) > 1:
            where = f", on items that at least {needed} of them rated"
        if gold.partial_count:
            where += f" ({gold.partial_count:,} of {gold.count:,} values rested on only some)"
        rule = _by_type(analysis.rated_dimensions, gold_set.rule, "vote shares")
        rule = "mean score" if _item(analysis) == "pair" else rule
        yield f"The reference (“gold”) was the {rule} of a panel of {who}{where}."
    if count := gold.adjudicated_count:
        yield (
            f"Adjudication set {count:,} of {counted(gold.count, 'gold value')}, and entered "
            "neither the panel's own figures nor the verdicts."
        )
    yield analysis.gold_overlap_warnings
