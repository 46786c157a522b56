"""Verdicts: does a rater agree with gold as well as the panel's own members do?

The statistics are in `reliability.verdict`. This module checks each pass for two things that can
flatter a rater. They may have left the hard items unanswered, or a careless member may make the
panel easy to match. A pass counts only if it still holds with those items filled in, and without
that member.

The tables come first, then the sentences, then `Verdicts` with its checks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import repeat
from typing import cast

from frameworks import progress
from frameworks.models import (
    Conversation,
    Judge,
    Kind,
    Rater,
)
from frameworks.reliability.alt_test import alt_test_on
from frameworks.reliability.answers import Answers, Ints, run_starts
from frameworks.reliability.intervals import Estimate
from frameworks.reliability.verdict import (
    AT_LEVEL,
    BELOW,
    ENOUGH_CONVERSATIONS,
    UNDECIDED,
    Rule,
    Verdict,
    verdicts_on,
)
from frameworks.reports.agreement.coverage import Coverage, coverage_of
from frameworks.reports.data.analysis import Analysis, too_early
from frameworks.reports.data.in_progress import COMPLETE, Progress, progress_of
from frameworks.reports.data.levels import AtLevel, by_level
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import VERDICTS, of_items, raters_listed
from frameworks.reports.table import NO_RATINGS, Row, table, with_interval
from frameworks.wording import counted, figure, listed

FAILS_WHEN_FILLED = "The pass does not hold once the unanswered items get the rater's own median"
_OR_COMMONEST = ", or commonest answer for a category"
_RATINGS_A_BATCH = 5000


@dataclass(frozen=True)
class CheckedVerdict(Verdict):
    """A verdict after the checks for unanswered items and for careless members."""

    coverage: float | None = None
    # The rater's gap to the panel, computed without any member whose own verdict is “below the
    # panel”.
    gap_without: Estimate = field(default_factory=Estimate)
    progress: Progress = COMPLETE


@table(
    title="Verdicts",
    reading="The gap is a rater's kappa with gold, minus the kappa that the panel's own members "
    "reach on the same conversations. A gap of 0 means that the rater agrees with gold as well as "
    "the members do, and a negative gap means less well.",
    columns="rater n gap verdict dimensions_below note more_conversations panel_kappa margin "
    "coverage gap_without",
    intervals="gap gap_without",
    only_in_files="margin coverage gap_without",
    last_in_files="coverage gap_without",
    empty=NO_RATINGS,
    needs_gold=True,
)
def verdicts(analysis: Analysis) -> Iterator[Row]:
    for rater, verdict in _chosen_with_verdicts(analysis):
        yield _row(analysis, rater, verdict) | {"dimensions_below": verdict.dimensions_below}


@table(
    title="Verdicts by dimension",
    reading="The gap to the panel, on one dimension at a time. These intervals are wider than the "
    "overall one, and the verdicts allow for the number of dimensions by Holm's method, so more "
    "are undecided. A study's primary dimension stands alone.",
    columns="rater dimension n gap verdict note more_conversations panel_kappa margin coverage "
    "gap_without",
    intervals="gap gap_without",
    only_in_files="margin coverage gap_without",
    last_in_files="coverage gap_without",
    empty=NO_RATINGS,
    needs_gold=True,
)
def dimension_verdicts(analysis: Analysis) -> Iterator[Row]:
    for rater, verdict in _chosen_with_verdicts(analysis):
        for dimension in analysis.dimensions:
            own = cast(CheckedVerdict, verdict.by_dimension[dimension.name])
            yield _row(analysis, rater, own) | {"dimension": dimension}


@table(
    title="Alt-test (alternative annotator test)",
    reading="A rater passes if they could replace at least half of the panel's members; the "
    "winning rate is the share that they could replace. Epsilon is the allowance that the rater "
    "gets for being cheaper. The advantage is how often the rater is at least as close to the "
    "other members as the replaced member is. There is no pass where always giving the same "
    "answer would pass too.",
    columns="dimension rater epsilon winning_rate advantage_probability passed constant_passes "
    "note n coverage",
    only_in_files="coverage",
    last_in_files="constant_passes coverage",
    on_categories="On a category, an answer is closer if more of the other members gave it.",
    empty="This needs a rater outside the gold set.",
    needs_gold=True,
)
def alt_test(analysis: Analysis) -> Iterator[Row]:
    epsilon, rules = epsilon_of(analysis), Verdicts(analysis)
    outsiders = [r for r in analysis.chosen(analysis.active_raters) if not analysis.is_member(r)]
    coverages = [coverage_of(analysis, rater) for rater in outsiders]
    for at, dimension in enumerate(analysis.dimensions):
        panel = analysis.gold.stored(dimension, rule="mean")
        for rater, (parts, filled) in zip(outsiders, coverages, strict=True):
            given = panel, epsilon, units_of(analysis), rules.rule(rater)
            result = alt_test_on(analysis.stored(rater, dimension), *given)
            coverage = parts[at]
            notes = [*result.notes, *coverage.notes, *rules.progress(rater).notes]
            if result.passed and coverage.has_gaps and not alt_test_on(filled[at], *given).passed:
                result = replace(result, passed=None)
                notes.insert(0, _fails_when_filled(analysis))
            yield {name: value for name, value in vars(result).items() if name != "notes"} | {
                "dimension": dimension,
                "rater": rater.name,
                "epsilon": epsilon,
                "coverage": coverage.share,
                "note": notes + analysis.notes_on(rater),
            }


def epsilon_of(analysis: Analysis) -> float:
    """Return epsilon, the head start that the alt-test gives a rater for being cheaper.

    Unless the reader chose a value, use what the test's authors suggest: 0.1 against a crowd, and
    0.2 against experts, who cost more.
    """
    if analysis.epsilon is not None:
        return analysis.epsilon
    return 0.1 if any(member.kind == Kind.CROWD for member in analysis.members) else 0.2


def _fails_when_filled(analysis: Analysis) -> str:
    if not analysis.scales:
        return FAILS_WHEN_FILLED.replace("median", "commonest answer")
    return FAILS_WHEN_FILLED + (_OR_COMMONEST if analysis.categories else "")


def _chosen_with_verdicts(analysis: Analysis) -> Iterator[tuple[Rater, CheckedVerdict]]:
    raters = analysis.chosen(analysis.raters)
    for done, judged in enumerate(zip(raters, Verdicts(analysis).of(raters), strict=True), 1):
        yield judged
        progress.report(analysis.study.slug, done, len(raters))


def _row(analysis: Analysis, rater: Rater, verdict: CheckedVerdict) -> Row:
    notes = [*verdict.notes, *(verdict.progress.notes if verdict.n else ())]
    if analysis.is_member(rater) and verdict.n:
        notes.append("A member of the panel, compared with the other members")
    gaps = with_interval("gap", verdict.gap) | with_interval("gap_without", verdict.gap_without)
    return gaps | {
        "coverage": verdict.coverage,
        "rater": rater.name,
        "n": verdict.n,
        "verdict": verdict.verdict,
        "more_conversations": verdict.more_conversations,
        "panel_kappa": verdict.panel_kappa,
        "margin": analysis.study.margin,
        "note": notes + analysis.notes_on(rater),
    }


@dataclass
class VerdictSentence:
    """A rater's verdict in words that a researcher can quote."""

    rater: Rater
    is_member: bool
    verdict: Verdict
    headline: str
    tone: str
    shortfall: str  # the dimensions on which the rater is clearly below the panel
    detail: str  # the rest of the verdict's short line
    notes: list[str]  # what the verdict rests on, and why a pass was withheld
    waiting: str  # While ratings are still arriving, a note that explains “so far” in the headline.


def verdict_sentences(analysis: Analysis, raters: Iterable[Rater]) -> list[VerdictSentence]:
    """Return each rater's verdict, with raters outside the panel first, as they matter most."""
    ordered = sorted(raters, key=analysis.is_member) if analysis.members else []
    return list(map(partial(_sentence_for, analysis), ordered, Verdicts(analysis).of(ordered)))


def given_verdicts(analysis: Analysis, raters: Iterable[Rater]) -> list[VerdictSentence]:
    """Return the verdicts of only those raters who share enough conversations with the panel."""
    enough = (r for r in raters if len(analysis.conversations_of(r)) >= ENOUGH_CONVERSATIONS)
    found = verdict_sentences(analysis, enough)
    return [one for one in found if one.verdict.n >= ENOUGH_CONVERSATIONS]


def _sentence_for(analysis: Analysis, rater: Rater, verdict: CheckedVerdict) -> VerdictSentence:
    [headline] = too_early(verdict.n) or [VERDICTS[verdict.verdict] if verdict.n else "No verdict"]
    notes = [note for note in (*verdict.notes, *analysis.notes_on(rater)) if note != headline]
    notes = [of_items(note, analysis.study) for note in notes]
    tone, waiting = {AT_LEVEL: "good", BELOW: "bad"}.get(verdict.verdict, ""), ""
    shortfall = _shortfall(analysis, verdict)
    sentences = [_on_primary(analysis, verdict), _what_is_still_needed(analysis, rater, verdict)]
    if verdict.verdict == BELOW and not shortfall:
        sentences.append("No single dimension is clearly below the panel.")
    if not shortfall:
        sentences.append(_weakest(analysis, verdict))
    if verdict.verdict == AT_LEVEL and len(analysis.dimensions) > 1:
        headline += ", on average"
    if verdict.progress.so_far and verdict.n >= ENOUGH_CONVERSATIONS:
        headline, waiting = f"{headline}, so far", verdict.progress.notes[0]
    detail, is_member = " ".join(filter(None, sentences)), analysis.is_member(rater)
    return VerdictSentence(
        rater, is_member, verdict, headline, tone, shortfall, detail, notes, waiting
    )


def _on_primary(analysis: Analysis, verdict: Verdict) -> str:
    primary = analysis.primary
    if not primary or verdict.by_dimension[primary.name].n < ENOUGH_CONVERSATIONS:
        return ""
    found = VERDICTS[verdict.by_dimension[primary.name].verdict].lower()
    return f"On {primary.title}, the primary dimension: {found}."


def _weakest(analysis: Analysis, verdict: Verdict) -> str:
    """Name the dimension with the lowest gap, if it is beyond the margin. A mean can hide it."""
    each = ((d.title, verdict.by_dimension[d.name]) for d in analysis.dimensions)
    gaps = [(own.gap.value or 0, title) for title, own in each if own.n >= ENOUGH_CONVERSATIONS]
    if len(gaps) < 2 or min(gaps)[0] >= -analysis.study.margin:
        return ""
    gap, title = min(gaps)
    return f"Weakest on {title} ({figure(gap)}), which may be chance."


def _shortfall(analysis: Analysis, verdict: Verdict) -> str:
    """Name the dimensions on which the rater is clearly below the panel, if there are any."""
    if verdict.n < ENOUGH_CONVERSATIONS or not verdict.dimensions_below:
        return ""
    by_name = {dimension.name: dimension for dimension in analysis.dimensions}
    below = [by_name[name] for name in verdict.dimensions_below]
    if len(below) > 3:
        levels = (_dimensions_listed(analysis, own) for own in by_level(below))
        return f"Falls short on {'; and on '.join(levels)}."
    gaps = {d.title: verdict.by_dimension[d.name].gap.value or 0 for d in below}
    return f"Falls short on {listed(f'{title} (by {-gap:.2f})' for title, gap in gaps.items())}."


def _dimensions_listed(analysis: Analysis, below: list[AtLevel]) -> str:
    """Name these dimensions in a phrase. They are all of turns, or all of whole conversations.

    The phrase says which, unless the study has only dimensions of whole conversations.
    """
    by_turn = below[0].is_of_turns
    asked = [d for d in analysis.dimensions if d.is_of_turns == by_turn]
    names = "every dimension" if len(below) == len(asked) > 1 else listed(d.label for d in below)
    if by_turn:
        return f"{names}, by turn"
    return names if asked == analysis.dimensions else f"{names}, for the whole conversation"


def _what_is_still_needed(analysis: Analysis, rater: Rater, verdict: Verdict) -> str:
    if not (more := verdict.more_conversations) or not verdict.n:
        return ""
    if verdict.n < ENOUGH_CONVERSATIONS:
        return f"A verdict needs at least {counted(more, f'more {analysis.study.item_word}')}."
    golds = (analysis.gold.stored(d, rater).gold for d in analysis.dimensions)
    with_gold = max(len(run_starts(gold.conversations)) for gold in golds)
    also = ", rated by the panel too," if verdict.n + more > with_gold else ""
    return f"About {more:,} more {analysis.study.item_word}s{also} would probably decide it."


class Verdicts:
    """Decides whether each rater agrees with gold as well as the panel's members do.

    A pass needs stronger evidence while ratings are still arriving, or if several LLM judges were
    tried on the same gold.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._progress: dict[int, Progress] = {}

    def of(self, raters: Sequence[Rater]) -> Iterator[CheckedVerdict]:
        """Yield each rater's verdict, overall and by dimension, after two checks on any pass.

        A pass must still hold when the items that the rater left unanswered are filled in. For a
        rater outside the panel, it must also hold without the members who are below the panel.
        """
        analysis = self._analysis
        outsiders = [rater for rater in raters if not analysis.is_member(rater)]
        judged = zip(analysis.members, self._unchecked(analysis.members), strict=True)
        weak = [member for member, own in judged if own.verdict == BELOW] if outsiders else []
        rest = replace(analysis, members=[one for one in analysis.members if one not in weak])
        stricter = Verdicts(rest)._unchecked(outsiders) if weak else repeat(None)
        if_filled = _fails_when_filled(analysis)
        for rater, verdict in zip(raters, self._unchecked(raters), strict=True):
            parts, answers = coverage_of(analysis, rater)
            coverage, filled, each = Coverage.total(parts), verdict, verdict.by_dimension
            if coverage.has_gaps and any(v.verdict == AT_LEVEL for v in (verdict, *each.values())):
                [filled] = self._with_answers([(rater, answers)])
            without = None if analysis.is_member(rater) else next(stricter)
            check = partial(_checked, weak, if_filled, self.progress(rater))
            by_dimension: dict[str, Verdict] = {
                key: check(
                    own, part, filled.by_dimension[key], without and without.by_dimension[key]
                )
                for (key, own), part in zip(each.items(), parts, strict=True)
            }
            whole = check(verdict, coverage, filled, without)
            if whole.verdict == AT_LEVEL and (tried := self.rule(rater).variants) > 1:
                note = f"The pass allows for the {tried} variants tried on this gold"
                whole = replace(whole, notes=(*whole.notes, note))
            yield replace(whole, by_dimension=by_dimension)

    def rule(self, rater: Rater) -> Rule:
        """Return the facts that decide how strict the rater's test is.

        They are whether ratings are still arriving, how many judges were tried (if the rater is a
        judge), and which dimension is primary.
        """
        variants = max(self.variants, 1) if rater.pk in self._analysis.judges else 1
        primary = self._analysis.primary
        return Rule(self.progress(rater).so_far, variants, primary.name if primary else "")

    def progress(self, rater: Rater) -> Progress:
        """Tell whether ratings that could change this rater's verdict are still to come.

        If only one side, the rater or the panel, has work left, that work counts only on
        conversations that the other side has rated.
        """
        if rater.pk not in self._progress:
            analysis = self._analysis
            found = progress_of(analysis, [rater])
            if found.so_far and not self._panel_progress.so_far:
                found = progress_of(analysis, [rater], self._rated_by_panel)
            elif self._panel_progress.so_far and not found.so_far:
                found = progress_of(analysis, analysis.members, analysis.conversations_of(rater))
            self._progress[rater.pk] = found
        return self._progress[rater.pk]

    @cached_property
    def variants(self) -> int:
        """The number of LLM judges that were tried on the gold in use, including excluded judges.

        The gold in use is either the part set aside for testing judges, or the rest.
        """
        analysis = self._analysis
        if analysis.judged_part == "set aside":
            # A later round on the same conversations keeps them set aside, so count the judges
            # tested in every such round.
            part = analysis.study.conversations.filter(is_set_aside=True).values("match_key")
            same = Conversation.objects.filter(
                study__in=analysis.study.rounds, is_set_aside=True, match_key__in=part
            )
            tested = Judge.objects.filter(is_tested=True, rater__study__in=same.values("study"))
            return tested.count()
        judges = analysis.judges.values()
        return sum(len(analysis.conversations_of(judge.rater)) > 0 for judge in judges)

    @cached_property
    def _panel_progress(self) -> Progress:
        return progress_of(self._analysis, self._analysis.members)

    @cached_property
    def _rated_by_panel(self) -> Ints:
        return self._analysis.conversations_of_any(self._analysis.members)

    def _unchecked(self, raters: Iterable[Rater]) -> Iterator[Verdict]:
        """Yield each rater's verdict before the checks, computing many at a time for speed."""
        batch, ratings = [], 0
        for rater in raters:
            answers = tuple(self._analysis.stored(rater, d) for d in self._analysis.dimensions)
            batch.append((rater, answers))
            ratings += sum(map(len, answers))
            if ratings >= _RATINGS_A_BATCH:
                yield from self._with_answers(batch)
                batch, ratings = [], 0
        yield from self._with_answers(batch)

    def _with_answers(self, batch: list[tuple[Rater, tuple[Answers, ...]]]) -> list[Verdict]:
        """Return the verdict that each rater would get with these answers on the dimensions."""
        analysis, snapshot = self._analysis, self._analysis.snapshot
        panels = {one.name: (analysis.gold.stored(one), one.space) for one in analysis.dimensions}
        settings = analysis.study.margin, analysis.spacing, units_of(analysis)
        shared = "verdict", *panels.items(), *settings
        indexes = analysis.gold.member_indexes
        keys = [(indexes.get(r.pk), self.rule(r), own, shared) for r, own in batch]
        found: dict[object, Verdict] = {}
        if new := [key for key in dict.fromkeys(keys) if not snapshot.knows(key)]:
            members, rules, answers, _ = zip(*new, strict=True)
            given = {n: ([own[at] for own in answers], *panels[n]) for at, n in enumerate(panels)}
            found.update(zip(new, verdicts_on(given, members, *settings, rules), strict=True))
        return [snapshot.remember(key, partial(found.__getitem__, key)) for key in keys]


def _checked(
    weak: list[Rater],
    if_filled: str,
    progress: Progress,
    verdict: Verdict,
    coverage: Coverage,
    filled: Verdict,
    without: Verdict | None,
) -> CheckedVerdict:
    """Downgrade a pass to undecided if it fails either of two checks, and add notes that say so.

    `filled` is the verdict with the rater's unanswered items filled in, and `if_filled` is the note
    for failing that check. `without` is the verdict against the panel without its `weak` members,
    or None if that check does not apply.
    """
    notes, outcome = [*verdict.notes, *coverage.notes], verdict.verdict
    if outcome == AT_LEVEL and filled.verdict != AT_LEVEL:
        outcome = UNDECIDED
        notes.append(if_filled)
    if without and verdict.n:
        if outcome == AT_LEVEL and without.verdict != AT_LEVEL:
            outcome = UNDECIDED
        notes.append(_weak_members_note(weak, without.gap))
    return CheckedVerdict(
        **vars(replace(verdict, verdict=outcome, notes=tuple(notes))),
        coverage=coverage.share,
        progress=progress,
        gap_without=without.gap if without else Estimate(),
    )


def _weak_members_note(weak: list[Rater], gap: Estimate) -> str:
    result = "that gap cannot be calculated"
    if gap.low is not None:
        result = f"that gap is {gap.value:z.2f}, from {gap.low:z.2f} to {gap.high:z.2f}"
    who = f"{raters_listed(weak)}, who {'agree' if len(weak) > 1 else 'agrees'}"
    return f"A pass must also hold without {who} less than the other members ({result})"
