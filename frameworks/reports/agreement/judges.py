"""Builds the tables about LLM judges: `judges`, `variants`, `set_aside` and `repeats`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations
from math import comb

import numpy as np
from django.db.models import Count, Q, Sum

from frameworks.models import Judge, JudgeReply
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reliability.group_agreement import agreement_within
from frameworks.reliability.kappa_difference import differences
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.agreement.verdicts import Verdicts, verdicts
from frameworks.reports.data.analysis import Analysis, too_early
from frameworks.reports.data.units import units_of
from frameworks.reports.table import Row, Table, table, with_interval
from frameworks.studies.judge_positions import positions_of
from frameworks.wording import counted, listed

_ONLY_IN_FILES = "endpoint answered_as prompt unanswered refusals window"


def _with_positions(table: Table, analysis: Analysis) -> Table:
    return replace(table, only_in_files=_ONLY_IN_FILES) if analysis.study.has_pairs else table


@table(
    title="Judges",
    reading="Each judge's settings, its answers, and the tokens that it has used. Answers and "
    "failures count questions, also where one request asks several. Failures include questions "
    "that were answered on a later try.",
    columns="rater endpoint model answered_as temperature repeats examples n answers failures "
    "tokens_in tokens_out first_position flips note prompt unanswered refusals window",
    only_in_files=f"{_ONLY_IN_FILES} first_position flips",
    adjust=_with_positions,
    last_in_files="unanswered refusals window first_position flips",
    empty="No judge has been made in this study. Imported ratings of models have no such record.",
    needs_study=True,
)
def judges(analysis: Analysis) -> Iterator[Row]:
    for judge in _judges(analysis):
        totals = judge.replies.aggregate(
            answers=Count("pk", filter=Q(failure="")),
            failures=Count("pk", filter=~Q(failure="")),
            tokens_in=Sum("prompt_tokens"),
            tokens_out=Sum("completion_tokens"),
        )
        named = judge.replies.exclude(model="").order_by().values_list("model", flat=True)
        failed = judge.unresolved_failures()
        positions, notes = positions_of(judge), []
        if judge.refused:
            notes.append(f"Sent without {listed(judge.refused)}, which was refused")
        if failed:
            notes.append(_unanswered_note(failed, analysis.study.item_word))
        yield totals | {
            "unanswered": len(failed),
            "refusals": sum(one.failure == JudgeReply.Failure.REFUSAL for one in failed),
            "rater": judge.rater.name,
            "endpoint": judge.endpoint,
            "model": judge.model,
            "answered_as": "; ".join(sorted(named.distinct())),
            "temperature": None if "temperature" in judge.refused else judge.temperature,
            "repeats": judge.repeats,
            "window": judge.window,
            "first_position": positions.first_position,
            "flips": positions.flips,
            "examples": "; ".join(judge.examples),
            "n": len(analysis.conversations_of(judge.rater)),
            "prompt": judge.template,
            "note": notes + analysis.notes_on(judge.rater),
        }


def _unanswered_note(failed: list[JudgeReply], item_word: str) -> str:
    kinds = Counter(one.get_failure_display().lower() for one in failed)
    conversations = counted(len({one.conversation_id for one in failed}), item_word)
    each = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.most_common())
    return f"Some questions got no answer ({len(failed):,} on {conversations}; {each})"


@table(
    title="Judges compared",
    reading="The difference is the second judge's kappa with gold minus the first's, on the n "
    "conversations that both rated. A judge is named as clearly better only if the difference "
    "holds after allowing for the number of comparisons, as the adjusted p does.",
    columns="rater_a rater_b dimension n kappa_a kappa_b difference p_adjusted better note",
    intervals="difference",
    last_in_files="p_adjusted better",
    empty="This needs two raters of kind LLM outside the gold set.",
    needs_gold=True,
    needs_study=True,
)
def variants(analysis: Analysis) -> Iterator[Row]:
    """Compare the chosen models in pairs. If only one is chosen, compare it with every other.

    Each p is multiplied by the number of pairs among all models, chosen or not (Bonferroni's
    correction). Otherwise a reader could make a difference easier to claim by choosing the best two
    models after seeing the results.
    """
    models = analysis.models
    chosen = [rater for rater in analysis.chosen(models) if rater in models]
    needed = min(len(chosen), 2)
    pairs = [
        (a, b)
        for a, b in combinations(range(len(models)), 2)
        if (models[a] in chosen) + (models[b] in chosen) >= needed > 0
    ]
    given = [
        (analysis.gold.stored(d).gold, [analysis.stored(model, d) for model in models], d.space)
        for d in analysis.dimensions
    ]
    notes_on = cache(lambda r, d: analysis.notes_on(r, [d] if d else analysis.dimensions))
    rules, with_gold = Verdicts(analysis), sum(len(gold) > 0 for gold, *_ in given)
    all_pairs, rows_a_pair = comb(len(models), 2), with_gold + (with_gold > 1)
    compared = differences(given, pairs, analysis.spacing, units_of(analysis))
    for (first, second), each in zip(pairs, compared, strict=True):
        a, b = models[first], models[second]
        progress = max(rules.progress(a), rules.progress(b), key=lambda one: one.so_far)
        for dimension, found in zip([None, *analysis.dimensions], each, strict=True):
            notes = ["The mean over dimensions"] if dimension is None else []
            if not found.n:
                notes.append("No overlap")
            elif found.difference.value is None:
                notes.append("Kappa is undefined")
            else:
                notes += too_early(found.n)
            notes += progress.notes + notes_on(a, dimension) + notes_on(b, dimension)
            better, p = None, found.difference.p if found.n >= ENOUGH_CONVERSATIONS else None
            if p is not None:
                is_primary = dimension is not None and dimension == analysis.primary
                p = min(p * all_pairs * (1 if is_primary else rows_a_pair), 1.0)
                if p < progress.error_rate:
                    better = (b if (found.difference.value or 0) > 0 else a).name
            yield with_interval("difference", found.difference) | {
                "dimension": dimension,
                "rater_a": a.name,
                "rater_b": b.name,
                "n": found.n,
                "kappa_a": found.kappa_a,
                "kappa_b": found.kappa_b,
                "p_adjusted": p,
                "better": better,
                "note": list(dict.fromkeys(notes)),
            }


@table(
    title="Verdicts on the gold set aside",
    reading="Each judge's verdict on the conversations that were set aside, once a manager has "
    "asked for it. A pass allows for the number of variants that were tried on them.",
    columns="rater n gap verdict variants dimensions_below note",
    intervals="gap",
    empty="This needs gold that is set aside, and a judge that was tested on it.",
    needs_gold=True,
    needs_study=True,
)
def set_aside(analysis: Analysis) -> Iterator[Row]:
    if not len(analysis.set_aside):
        return
    tested = [judge.rater for judge in _judges(analysis) if judge.is_tested]
    part = replace(analysis, judged_part="set aside", only=tested)
    for row in verdicts.compute(part):
        yield row | {"variants": Verdicts(part).variants}


@table(
    title="Consistency of each judge",
    reading="Alpha is Krippendorff's alpha among a judge's repeated answers to the same question. "
    "Exact is the share of pairs of those answers that are equal.",
    columns="rater dimension repeats n alpha_interval alpha_nominal exact note",
    intervals="alpha_interval alpha_nominal",
    last_in_files="alpha_nominal",
    empty="This needs a judge with two or more repeats.",
    needs_study=True,
)
def repeats(analysis: Analysis) -> Iterator[Row]:
    for judge in (judge for judge in _judges(analysis) if judge.repeats > 1):
        found = defaultdict(list)
        replies = judge.replies.filter(failure="").exclude(value=None)
        replies = replies.exclude(conversation__is_set_aside=True)
        place = "conversation", "turn", "is_swapped"
        rows = replies.order_by(*place).values_list("dimension", "repeat", "value", *place)
        for dimension, repeat, value, conversation, turn, is_swapped in rows:
            # A pair has no rated turns, so its other order can be the next item of the same unit.
            item = conversation * ITEM_BASE + turn + is_swapped
            found[dimension, turn > 0, repeat].append((item, value))
        is_deterministic = judge.temperature == 0 and "temperature" not in judge.refused
        for entry in analysis.dimensions:
            own = [found[*entry.place, repeat] for repeat in range(1, judge.repeats + 1)]
            each = [Answers(*map(np.array, zip(*one, strict=True))) for one in own if one]
            agreement = agreement_within(each, analysis.space_as_offered(entry), units_of(analysis))
            notes = [note for note in agreement.notes if not note.startswith("ICC")]
            if is_deterministic:
                notes.append("At temperature 0, repeats are expected to agree")
            alpha = "alpha_interval" if entry.has_mean else "alpha_nominal"
            yield with_interval(alpha, agreement.alpha) | {
                "dimension": entry,
                "rater": judge.rater.name,
                "repeats": judge.repeats,
                "n": agreement.n,
                "exact": agreement.exact,
                "note": notes,
            }


def _judges(analysis: Analysis) -> list[Judge]:
    chosen = analysis.chosen(analysis.raters)
    return [analysis.judges[rater.pk] for rater in chosen if rater.pk in analysis.judges]
