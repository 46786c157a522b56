"""The sources of an estimate, which are the ways to estimate each group's mean.

They are gold, the mean of people, one rater alone, a judge corrected with gold, that judge's error
against gold, and a field's recorded values.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from operator import attrgetter

import numpy as np

from frameworks.models import GOLD, Judge, JudgeReply, Kind, Rater
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, Floats, Ints
from frameworks.reliability.group_estimates import GroupEstimates, Observed
from frameworks.reliability.means import conversation_means
from frameworks.reliability.panel import Panel, Removals
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.participants import ALL_RATERS, PARTICIPANTS, participants_in
from frameworks.reports.data.sample_weights import NO_SAMPLE, sample_of
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import CORRECTED, FIELD, JUDGE, JUDGE_ERROR, PEOPLE
from frameworks.reports.results import outcomes
from frameworks.reports.results.grouping import Grouping, Remark, grouping_by, units_for

_UNCORRECTED = Remark("Uncorrected: this rests on model ratings alone")
_PARTLY_RATED = "This takes the part of the sample that has gold as chosen at random"
_EDITED = "The judge's prompt was edited after an earlier judge had rated the sample"
SET_ASIDE_ONLY = f"{_EDITED}, so this uses only the gold that is set aside"
_NONE_SET_ASIDE = f"Undefined: {_EDITED.lower()}, and no unseen gold is set aside"
# The conversations in which gold was asked a question are no random sample of those in which a
# judge was asked it. A correction would take the difference between the two for the judge's error.
NOT_ALWAYS_ASKED = "the question was not asked in some conversations with gold"


@dataclass(eq=False)
class Source:
    """One way to estimate the groups' means on one outcome."""

    name: str
    rater: str | None
    estimates: GroupEstimates
    notes: list[str]
    # For each reason to leave conversations out, how many each group lost.
    left_out: dict[str, Ints] = field(default_factory=dict)
    gold_alone: GroupEstimates | None = None  # what a corrected estimate is compared with
    why_empty: str = ""
    # For each assumption about missing gold, how many conversations of each group it concerns.
    assumed: dict[str, Ints] = field(default_factory=dict)

    def notes_on(self, *groups: int) -> list[str]:
        lost = {why: sum(counts[at] for at in groups) for why, counts in self.left_out.items()}
        notes = [f"Left out: conversations {reason} ({n:,})" for reason, n in lost.items() if n]
        assumed = [note for note, own in self.assumed.items() if any(own[at] for at in groups)]
        return assumed + self.notes + notes


def is_judge(analysis: Analysis, name: str) -> bool:
    """Tell whether the rater of this name is one model, and not a person or a pool."""
    everyone = *analysis.raters, *analysis.uncounted
    return any(one.name == name and one.kind == Kind.LLM and not one.pooled for one in everyone)


def examples_in(analysis: Analysis) -> list[int]:
    """Return the conversations that are examples in the guidelines, and so are never rated."""

    def read() -> list[int]:
        examples = analysis.study.conversations.filter(is_example=True)
        return list(examples.values_list("pk", flat=True))

    return analysis.once_a_revision("examples", read)


def judges_in(analysis: Analysis) -> list[Rater]:
    """Return the raters who each get an estimate of their own.

    By default they are the LLMs outside the panel. If the reader named raters, they are those
    raters.
    """
    return analysis.chosen(analysis.raters if analysis.are_named else analysis.models)


def people_in(analysis: Analysis) -> list[Rater]:
    """Return the raters whose mean is the source “people”.

    In a study with chats they are only the participants, who alone know how their chats felt.
    """
    if analysis.study.has_chats:
        return participants_in(analysis)
    return [rater for rater in analysis.single_raters if rater.kind != Kind.LLM]


def sources_on(analysis: Analysis, outcome: AtLevel, as_slope: bool) -> Iterator[Source]:
    """Yield each way to estimate this outcome that has data, such as gold or a judge.

    With `as_slope`, estimate a slope against the numeric grouping field, and not group means.
    """
    grouping = grouping_by(analysis, analysis.field)
    key = "sources", outcome.name, outcome.place, grouping, analysis.sample, as_slope
    sources = analysis.once_a_revision(key, lambda: Sources(analysis, outcome, grouping, as_slope))
    yield from sources.each(judges_in(analysis)) if sources.parts else [sources.of_field]


def _panel_removals(panel: Panel, grouping: Grouping, is_rated: np.ndarray) -> Removals | None:
    """Return gold recomputed without each member in turn, for a jackknife over the raters.

    The intervals then allow for some members being harsher than others. Return None if every member
    rated every group. A member's harshness then affects all groups alike, and is part of what gold
    means.
    """
    removals = panel.removals(grouping.conversations)
    _, members, _ = removals = removals.where(is_rated[removals.rows])
    groups = grouping.groups[removals.rows]
    pairs = np.unique(members * len(grouping.labels) + groups)
    return removals if len(pairs) < len(np.unique(members)) * len(np.unique(groups)) else None


def _unseen_gold(analysis: Analysis, rater: Rater, with_gold: Ints) -> Ints | None:
    """Return the conversations whose gold may correct this judge, or None if all gold may.

    A prompt may have been tuned on conversations that an earlier judge had rated, and would seem
    better on them than it is. So if an earlier judge rated any of `with_gold` before this judge's
    prompt first ran, only the conversations set aside for testing may be used.
    """
    if not (judge := analysis.judges.get(rater.pk)):
        return None
    prompt = attrgetter("template", "codebook", "window")
    same = [one.pk for one in analysis.judges.values() if prompt(one) == prompt(judge)]
    # Judges of earlier rounds count too, since a later round may have the same conversations.
    others = Judge.objects.filter(rater__study__in=analysis.study.rounds, pk__lt=min(same))
    if not (earlier := list(others.values_list("pk", flat=True))):
        return None
    replies = JudgeReply.objects.filter(judge__in=earlier, failure="").order_by()
    if first := JudgeReply.objects.filter(judge__in=same).values_list("pk", flat=True).first():
        replies = replies.filter(pk__lt=first)
    rated = set(replies.values_list("conversation__match_key", flat=True).distinct())
    if rated.isdisjoint(map(analysis.snapshot.conversations.by_number.get, with_gold.tolist())):
        return None
    # If an earlier judge was tested on the conversations set aside, no gold is usable. That test
    # revealed the earlier judge's answers, so the prompt may be tuned on those conversations too.
    is_seen = replies.filter(judge__is_tested=True, conversation__is_set_aside=True).exists()
    return NO_ANSWERS.items if is_seen else analysis.set_aside


class Sources:
    """Computes the sources of one outcome, each on first use."""

    def __init__(
        self, analysis: Analysis, outcome: AtLevel, grouping: Grouping, as_slope: bool = False
    ) -> None:
        self._analysis, self._outcome, self._grouping = analysis, outcome, grouping
        self.parts = outcomes.parts_of(analysis, outcome)
        self._x = self._grouping.x if as_slope else None
        self._conversations, self._sample = self._grouping.conversations, sample_of(analysis)
        self._units = units_for(analysis, self._grouping).of(self._conversations)
        self.of_rater = cache(lambda rater: list(self._of_rater(rater)))

    def each(self, judges: Sequence[Rater]) -> Iterator[Source]:
        """Yield those of gold, people and these raters' sources that have ratings."""
        yield from filter(None, (self.gold, self.people))
        for rater in judges:
            yield from self.of_rater(rater)

    def _answers(self, rater: Rater, part: AtLevel) -> Answers:
        return self._analysis.answers(rater, part)

    def _panel(self) -> Panel:
        analysis = self._analysis
        if len(self.parts) == 1 or not (rules := analysis.gold_set):
            return analysis.gold.panel(self.parts[0])
        members = [self._joined(partial(self._answers, one)) for one in analysis.members]
        adjudicated = self._joined(lambda part: analysis.gold.panel(part).adjudicated)
        return Panel(members, rules.rule, rules.min_members, adjudicated)

    @cached_property
    def of_field(self) -> Source:
        """The estimates for an outcome that is a numeric field, and not a rating.

        If the value never varies within an independent unit, as with a participant's age, each unit
        counts once in each group.
        """
        name = self._outcome.key
        values = fields.numbers_of(self._analysis, name).at(self._conversations)
        without = {f"with no {name}": self._by_group(np.isnan(values))}
        units, rows = units_of(replace(self._analysis, unit="")), np.flatnonzero(~np.isnan(values))
        owners, notes = units.of(self._conversations[rows]), list[str]()
        if len(np.unique(owners + 1j * values[rows])) == len(np.unique(owners)) < len(rows):
            # A complex number holds two values, so that `np.unique` finds the distinct pairs.
            groups = self._grouping.groups if self._x is None else self._x
            once = rows[np.unique(owners + 1j * groups[rows], return_index=True)[1]]
            values = np.where(np.isin(np.arange(len(values)), once), values, np.nan)
            notes.append(Remark(f"Each {units.name} has one {name}, and counts once in a group"))
        return Source(FIELD, None, self._estimates(self._observed(values)), notes, without)

    @cached_property
    def gold(self) -> Source | None:
        analysis = self._analysis
        if not self._covers([None]):
            return None
        panel = self._panel()
        values = conversation_means(panel.gold).at(self._conversations)
        weights, notes, left_out = None, [], {}
        is_missing = np.isnan(values) & ~self._is_reached(None)
        if sample := self._sample:
            weights = sample.weights.at(self._conversations)
            missing = self._by_group(is_missing & ~np.isnan(weights))
            values = np.where(np.isnan(weights), np.nan, values)
            notes = [*([Remark(sample.why_chosen)] if sample.why_chosen else []), *sample.notes]
            assumed, left_out = {_PARTLY_RATED: missing}, {"of the sample without gold": missing}
        else:
            is_missing &= ~np.isin(self._conversations, examples_in(analysis))
            assumed = {NO_SAMPLE: self._by_group(is_missing)}
        removals = _panel_removals(panel, self._grouping, ~np.isnan(values))
        observed = replace(self._observed(values, panel.gold), weights=weights, removals=removals)
        return Source(GOLD, GOLD, self._estimates(observed), notes, left_out, assumed=assumed)

    @cached_property
    def people(self) -> Source | None:
        def by_conversation(rater: Rater, part: AtLevel) -> Answers:
            answers = self._answers(rater, part)
            if not part.is_of_turns:
                return answers
            means = conversation_means(answers)
            return Answers(means.items * ITEM_BASE, means.values)

        people = people_in(self._analysis)
        if not self._covers(people):
            return None
        each = [self._joined(partial(by_conversation, rater)) for rater in people]
        panel = Panel([answers for answers in each if len(answers)], "mean", 1)
        removals = panel.removals(self._conversations)
        turns = self._turns(*(self._answers(one, self.parts[0]) for one in people))
        observed = replace(self._weighted(panel.gold, people), removals=removals, turns=turns)
        name = PARTICIPANTS if self._analysis.study.has_chats else ALL_RATERS
        return Source(PEOPLE, name, self._estimates(observed), [])

    def _of_rater(self, rater: Rater) -> Iterator[Source]:
        """Yield up to three estimates from this rater's ratings.

        The first uses the ratings as they are. If there is gold and the rater is outside the panel,
        two more follow: the ratings corrected with gold, and the rater's error against gold.
        """
        if not self._covers([rater]):
            return
        alone = self._weighted(self._joined(partial(self._answers, rater)), [rater])
        judge, name, reason = alone.ratings, rater.name, f"that {rater.name} has not rated"
        notes: list[str] = [_UNCORRECTED] if rater.kind == Kind.LLM else []
        is_unrated = np.isnan(judge) & ~self._is_reached(rater)
        unrated = {reason: self._by_group(is_unrated)}
        yield Source(JUDGE, name, self._estimates(alone), notes, unrated)
        if self.gold is None or self._analysis.is_member(rater):
            return
        gold, left_out = self.gold.estimates.observed, self.gold.left_out
        notes, why_empty = self.gold.notes, ""
        unseen = _unseen_gold(self._analysis, rater, self._conversations[~np.isnan(gold.ratings)])
        if unseen is not None:
            is_kept = np.isin(self._conversations, unseen)
            gold = replace(gold, ratings=np.where(is_kept, gold.ratings, np.nan))
            notes, why_empty = [SET_ASIDE_ONLY, *notes], "" if len(unseen) else _NONE_SET_ASIDE
        on_gold = partial(Source, why_empty=why_empty, assumed=self.gold.assumed)
        if self._is_unasked_in_gold:
            empty = self._estimates(self._observed(np.full(len(judge), np.nan)))
            yield Source(CORRECTED, name, empty, [], why_empty=f"Undefined: {NOT_ALWAYS_ASKED}")
        else:
            corrected = self._estimates(replace(gold, judge=judge))
            yield on_gold(CORRECTED, name, corrected, notes, left_out, self.gold.estimates)
        unrated = {reason: self._by_group(is_unrated & ~np.isnan(gold.ratings))}
        error = self._estimates(gold.as_judge_error(judge))
        yield on_gold(JUDGE_ERROR, name, error, notes, unrated | left_out)

    def _is_reached(self, rater: Rater | None) -> np.ndarray:
        """Mark the conversations where this rater, or gold, answered what `only_if` depends on.

        If such a conversation has no rating of the outcome, the question was not asked there.
        """
        analysis, is_reached = self._analysis, np.zeros(len(self._conversations), bool)
        for first in outcomes.conditions_behind(analysis, self._outcome):
            items = analysis.stored(rater, first).items if rater else analysis.gold.items(first)
            is_reached |= np.isin(self._conversations, items // ITEM_BASE)
        return is_reached

    @cached_property
    def _is_unasked_in_gold(self) -> bool:
        """Whether `only_if` left any conversation of the gold sample without this outcome."""
        assert self.gold is not None
        gold = self.gold.estimates.observed
        is_unasked = np.isnan(gold.ratings) & self._is_reached(None)
        if gold.weights is not None:
            is_unasked &= ~np.isnan(gold.weights)
        return bool(is_unasked.any())

    def _covers(self, raters: Sequence[Rater | None]) -> bool:
        """Tell whether each of the outcome's dimensions was rated by any of these raters."""
        return all(any(len(self._analysis.answers(r, part)) for r in raters) for part in self.parts)

    def _joined(self, answers_on: Callable[[AtLevel], Answers]) -> Answers:
        return outcomes.joined(self.parts, [answers_on(part) for part in self.parts])

    def _weighted(self, answers: Answers, raters: list[Rater]) -> Observed:
        """Return each conversation's mean answer, with sampling weights if the study has a sample.

        The weights correct for raters who concentrated on the sample. Raters of kind "self" get no
        weights, because they rate their own chats, which no sample selects.
        """
        means, weights = conversation_means(answers), None
        if self._sample and any(rater.kind != Kind.SELF for rater in raters):
            weights = self._sample.weights_for(means.items).at(self._conversations)
        return replace(self._observed(means.at(self._conversations), answers), weights=weights)

    def _observed(self, ratings: Floats, answers: Answers = NO_ANSWERS) -> Observed:
        """Return the data to compare. `ratings` are the conversations' means of `answers`."""
        scale = self._outcome.scale if any(self._outcome.scale) else None
        groups, is_share = self._grouping.groups, bool(self._outcome.option)
        observed = Observed(ratings, groups, self._units, x=self._x, scale=scale, is_share=is_share)
        return replace(observed, turns=self._turns(answers))

    def _turns(self, *each: Answers) -> Floats | None:
        """Count each conversation's turns with any of these answers, if the outcome is a share."""
        if not (self._outcome.option and self._outcome.is_of_turns):
            return None
        items = np.unique(np.concatenate([own.items for own in each]))
        conversations, counts = np.unique(items // ITEM_BASE, return_counts=True)
        return np.nan_to_num(Answers(conversations, counts.astype(float)).at(self._conversations))

    def _estimates(self, observed: Observed) -> GroupEstimates:
        return GroupEstimates(observed, len(self._grouping.labels))

    def _by_group(self, which: np.ndarray) -> Ints:
        """Count, in each group, the conversations that `which` marks."""
        return np.bincount(self._grouping.groups[which], minlength=len(self._grouping.labels))
