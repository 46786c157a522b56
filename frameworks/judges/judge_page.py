"""What a judge's page shows of its quality: its figures, its misses and warnings before a run.

The verdicts are calculated in `reports/agreement/`. `attune judge` prints the same warnings. This
loads NumPy, so import it on use.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from frameworks.models import WHOLE, Judge
from frameworks.reliability.verdict import AT_LEVEL, BELOW, UNDECIDED, Verdict
from frameworks.reports.agreement import verdicts
from frameworks.reports.agreement.disagreements import Miss, largest_misses
from frameworks.reports.agreement.verdicts import Verdicts, VerdictSentence, verdict_sentences
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare
from frameworks.reports.data.levels import AtLevel, at_each_level
from frameworks.reports.labels import VERDICTS, titles_listed
from frameworks.studies import gold_sets
from frameworks.studies.judge_positions import names_as_shown
from frameworks.wording import listed

_NO_TEST_FOR_MEMBER = {
    "note": ["This judge is in the panel, and the test is for raters outside it"]
}


@dataclass
class JudgeVerdict:
    analysis: Analysis
    verdicts: list[VerdictSentence] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)  # one for each dimension
    warnings: list[str] = field(default_factory=list)


def verdict_of(judge: Judge, keys: Sequence[str] = (), whole_only: bool = False) -> JudgeVerdict:
    """Compare the judge with the panel, overall and on each dimension that it was asked.

    The warnings are about a run on the dimensions that `keys` names, or on all if `keys` is empty.
    """
    rater, study = judge.rater, judge.rater.study
    scope = [
        one
        for one in at_each_level(list(study.framework.dimensions.all()))
        if (one.key in keys or not keys) and not (whole_only and one.is_of_turns)
    ]
    analysis = replace(Analysis.of(study, gold_sets.chosen(study)), only=[rater])
    found = JudgeVerdict(analysis, warnings=_failure_warnings(judge, scope))
    sentences = verdict_sentences(analysis, [rater])
    if not sentences or not (verdict := sentences[0].verdict).n:
        found.warnings.append("It has not been compared with a panel, so its quality is unknown.")
        return found

    found.verdicts = sentences
    found.rows = _rows(judge, analysis, verdict)
    found.warnings += _verdict_warnings(verdict, found.rows, scope)
    return found


def _rows(judge: Judge, analysis: Analysis, verdict: Verdict) -> list[dict[str, Any]]:
    """Make a row for each dimension that the judge was asked, with the primary dimension first."""
    rater, rows = judge.rater, []
    tests = {row["dimension"]: row for row in verdicts.alt_test.compute(analysis)}
    replies = judge.replies.order_by().values_list("dimension", "turn").distinct()
    asked = {(pk, turn != WHOLE) for pk, turn in replies}
    for dimension in (one for one in analysis.dimensions if one.place in asked or not asked):
        own = verdict.by_dimension[dimension.name]
        rows.append(
            {
                "dimension": dimension,
                "kappa": compare(analysis, None, rater, dimension).kappa,
                "verdict": own,
                "headline": VERDICTS[own.verdict],
                "note": "; ".join(own.notes) if own.verdict == UNDECIDED else "",
                "tone": {AT_LEVEL: "good", BELOW: "bad"}.get(own.verdict, ""),
                "test": tests.get(dimension, {}),
                "why_untested": next(iter(tests.get(dimension, _NO_TEST_FOR_MEMBER)["note"]), ""),
            }
        )
    return sorted(rows, key=lambda row: row["dimension"].key != rater.study.primary_dimension)


def _verdict_warnings(
    verdict: Verdict, every_row: list[dict[str, Any]], scope: list[AtLevel]
) -> Iterator[str]:
    """Name the dimensions in `scope` on which the judge is not shown to be at the panel's level."""
    rows = [row for row in every_row if row["dimension"] in scope]
    if verdict.verdict != AT_LEVEL and len(rows) == len(every_row):
        state = (
            "below the panel"
            if verdict.verdict == BELOW
            else "not yet shown to be at the panel's level"
        )
        yield f"Overall, it is {state}."
    groups = {
        "It falls short of the panel on {}.": lambda row: row["verdict"].verdict == BELOW,
        "It fails the alternative annotator test on {}.": lambda row: (
            row["test"].get("passed") is False
        ),
        "It is undecided on {}.": lambda row: (
            row["verdict"].verdict == UNDECIDED and row["verdict"].gap.value is not None
        ),
        "It has no verdict on {}.": lambda row: row["verdict"].gap.value is None,
    }
    for sentence, applies in groups.items():
        if titles := [row["dimension"].title for row in rows if applies(row)]:
            yield sentence.format(titles_listed(titles, 20))
    if untested := [one.title for one in scope if one not in [row["dimension"] for row in rows]]:
        yield f"It has not been tested on {titles_listed(untested, 20)}."


def misses_of(judge: Judge, analysis: Analysis) -> list[tuple[Miss, str]]:
    """List the judge's largest disagreements with gold, each with the judge's stated reason."""
    found = []
    for miss in largest_misses(analysis, judge.rater) if analysis.members else ():
        replies = judge.replies.filter(
            conversation=miss.conversation, dimension=miss.dimension.pk, turn=miss.turn, failure=""
        )
        reply = replies.filter(value=miss.own).first() or replies.first()
        reason = reply.reason if reply else ""
        if reply and reason and (names := names_as_shown(reply)):
            reason += " (A is {}, and B is {}.)".format(*names)
        found.append((miss, reason))
    return found


def tested_verdict(judge: Judge, analysis: Analysis) -> dict[str, Any]:
    """Return the judge's verdict on the held-out test set, and how many judges were tried on it."""
    part = replace(analysis, judged_part="set aside")
    sentences = verdict_sentences(part, [judge.rater]) if judge.is_tested else []
    return {"size": len(part.set_aside), "verdicts": sentences, "variants": Verdicts(part).variants}


def _failure_warnings(judge: Judge, scope: list[AtLevel]) -> list[str]:
    """Warn if a third or more of the judge's requests failed on some dimension.

    A verdict rests only on the answered requests, which may be the short or harmless ones.
    """
    failed = Counter((one.dimension_id, one.turn != WHOLE) for one in judge.unresolved_failures())
    shares = []
    for dimension in scope:
        if count := failed[dimension.place]:
            answers = judge.replies.filter(failure="", dimension=dimension.pk)
            at_level = answers.exclude if dimension.is_of_turns else answers.filter
            asked = count + at_level(turn=WHOLE).count()
            if 3 * count >= asked:
                shares.append(f"{dimension.title} ({count:,} of {asked:,})")
    if not shares:
        return []
    return [
        f"A third or more of its requests failed on {listed(shares, 20)}. "
        "Its figures rest on the requests that it answered."
    ]
