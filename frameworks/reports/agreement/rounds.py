"""Compares a study with the rounds before it: in `rounds`, in `retest` and in one sentence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from frameworks.models import Rater, Study
from frameworks.models.question_types import Preference
from frameworks.reliability.alpha_change import AlphaChange, RoundAlpha, alpha_change
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, Units
from frameworks.reliability.intervals import holm
from frameworks.reliability.kappa import weighted_kappas
from frameworks.reliability.rater_pairs import Paired
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data.analysis import Analysis, is_enough
from frameworks.reports.data.fields import as_answers
from frameworks.reports.data.in_progress import Progress, progress_of
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import raters_listed
from frameworks.reports.table import NO_PANEL, Row, table, with_interval
from frameworks.studies import gold_sets
from frameworks.wording import listed

_SAME = "The rounds have the same conversations"
_OTHER = "The rounds have different conversations"
_BOTH_WAYS = "The change's interval and p hold with and without the discussed conversations"


def analyses_up_to(analysis: Analysis) -> list[Analysis]:
    """Return an analysis of each round of the study, from the first round to this one.

    An earlier round uses its gold set with the same name as this analysis's. If it has no such set,
    it uses its default gold set.
    """
    name = analysis.gold_set and analysis.gold_set.name
    earlier = [
        Analysis.of(
            study,
            study.gold_sets.filter(name=name).first() or gold_sets.chosen(study),
            analysis.spacing,
        )
        for study in analysis.study.rounds[:-1]
    ]
    return [*(replace(one, unit=analysis.unit) for one in earlier), analysis]


def talked_about(study: Study) -> set[str]:
    """Return the ids of the conversations that raters discussed or saw as codebook examples."""
    discussed = study.conversations.exclude(discussed_at=None).values_list("match_key", flat=True)
    return set(discussed).union(*study.example_keys.values())


@dataclass
class TwoRounds:
    """Lines up the ratings of two rounds, whose studies number their conversations differently."""

    before: Analysis
    after: Analysis
    keeps_discussed: bool = False

    @cached_property
    def left_out(self) -> list[set[str]]:
        """For each of the two rounds, the ids of its conversations that are not compared.

        A conversation is left out of a round if it was discussed, or made a codebook example, in
        any earlier round.
        """
        studies = [] if self.keeps_discussed else self.after.study.rounds[:-1]
        talked = [talked_about(study) for study in studies]
        earlier = set().union(*talked[:-1]), set().union(*talked)
        return [
            keys.intersection(own.values()) for keys, own in zip(earlier, self._ids, strict=True)
        ]

    @property
    def lacks_discussed(self) -> bool:
        """Whether the later round leaves out conversations that the earlier round still has."""
        return bool(self.left_out[1] - self.left_out[0])

    @cached_property
    def units(self) -> Units:
        """The independent units of both rounds together.

        Two conversations are in the same unit if either round puts them in the same unit.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links, size = [], len(self._number_by_id)
        for one, ids in zip((self.before, self.after), self._ids, strict=True):
            numbers = self._numbered(ids, set())
            firsts, unit = np.unique(units_of(one).of(numbers.items), return_inverse=True)
            links.append([numbers.values.astype(np.int64), size + unit])
            size += len(firsts)
        ends = np.hstack(links)
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (size, size))
        _, joined = connected_components(graph, directed=False)
        return Units(units_of(self.after).name, np.arange(size), joined.astype(np.int64))

    @cached_property
    def progress(self) -> Progress:
        later = progress_of(self.after, self.after.members)
        earlier = progress_of(self.before, self.before.members)
        if later.so_far or not earlier.so_far:
            return later
        return Progress(f"all are in, or the earlier round {self.before.study.slug} is closed")

    def raters(self, earlier: list[Rater], later: list[Rater]) -> list[tuple[Rater, Rater]]:
        """Pair each rater of the later round with the same person in the earlier round."""
        by_pk, by_name = {one.pk: one for one in earlier}, {one.name: one for one in earlier}
        pairs = (
            (by_pk.get(r.earlier_id) if r.earlier_id else by_name.get(r.name), r) for r in later
        )
        return [(first, second) for first, second in pairs if first]

    def answers(self, pair: tuple[Rater, Rater], dimension: AtLevel) -> tuple[Answers, Answers]:
        """Return a rater's answers in both rounds, renumbered so that conversations match."""
        then = self.before.dimension(dimension.key, dimension.asked_of)
        first = NO_ANSWERS
        if then and self._is_alike(then, dimension):
            first = _recoded(self.before.stored(pair[0], then), then, dimension)
        if dimension.is_preference:
            is_turned = np.isin(first.conversations, self._turned)
            values = np.where(is_turned, Preference.turned(first.values), first.values)
            first = Answers(first.items, values)
        second = self.after.stored(pair[1], dimension)
        return _renumbered(first, self._numbers[0]), _renumbered(second, self._numbers[1])

    @cached_property
    def _turned(self) -> list[int]:
        """The earlier round's pairs that the later has in the other order, as after a renaming."""
        later = dict(self.after.study.items.values_list("match_key", "first__match_key"))
        earlier = self.before.study.items.values_list("pk", "match_key", "first__match_key")
        return [pk for pk, key, first in earlier if later.get(key, first) != first]

    def _is_alike(self, then: AtLevel, now: AtLevel) -> bool:
        """Tell whether each of the earlier round's answers is possible in the later round too."""
        if (then.type, then.scale_min, then.scale_max) != (now.type, now.scale_min, now.scale_max):
            return False
        used = {one.option for one in self.before.used_options(then)}
        return used <= {one.option for one in now.each_option}

    @property
    def _ids(self) -> list[dict[int, str]]:
        return [one.snapshot.conversations.by_number for one in (self.before, self.after)]

    @cached_property
    def _number_by_id(self) -> dict[str, int]:
        """A number for each conversation id, which is the same in both rounds."""
        keys = sorted({key for ids in self._ids for key in ids.values()})
        return {key: at for at, key in enumerate(keys)}

    def _numbered(self, ids: dict[int, str], left_out: set[str]) -> Answers:
        """Map each conversation's primary key to the number that it has in both rounds.

        Conversations whose id is in `left_out` are skipped.
        """
        return as_answers(
            {pk: self._number_by_id[key] for pk, key in ids.items() if key not in left_out}
        )

    @cached_property
    def _numbers(self) -> list[Answers]:
        return list(map(self._numbered, self._ids, self.left_out))


def _recoded(answers: Answers, then: AtLevel, now: AtLevel) -> Answers:
    """Give a category's answers the numbers that their options have in the later round.

    The rounds may have different frameworks, which store the same option under different numbers.
    """
    if then.has_mean or then.option_keys == now.option_keys:
        return answers
    numbers, places = np.unique(answers.values, return_inverse=True)
    later = np.array([now.answers.value_of(then.answers.keys_of(one)) for one in numbers], float)
    return Answers(answers.items, later[places])[~np.isnan(later[places])]


def _renumbered(answers: Answers, numbers: Answers) -> Answers:
    new = numbers.at(answers.conversations)
    kept = answers[~np.isnan(new)]
    items = new[~np.isnan(new)].astype(np.int64) * ITEM_BASE + kept.items % ITEM_BASE
    return Answers(items, kept.values)[items.argsort()]


@table(
    title="The panel's agreement in each round",
    reading="Alpha is Krippendorff's alpha, among the members who rated in both a round "
    "and the one before it. The change is from that earlier round, and its p is adjusted for the "
    "number of dimensions, except on a primary dimension. A conversation that was discussed or "
    "made an example is left out of the rounds after that.",
    columns="round dimension n alpha change p p_adjusted note",
    intervals="alpha change",
    only_in_files="p",
    last_in_files="p p_adjusted",
    on_categories="Alpha is nominal for a category, and interval for a scale.",
    empty=NO_PANEL,
    needs_gold=True,
    needs_study=True,
    shows_earlier_rounds=True,
)
def rounds(analysis: Analysis) -> Iterator[Row]:
    dimensions = sorted(analysis.dimensions, key=lambda one: one is not analysis.primary)
    steps = [TwoRounds(*pair) for pair in pairwise(analyses_up_to(analysis))]
    by_round = []
    for number, step in enumerate(steps or [TwoRounds(analysis, analysis)], 2):
        found = {dimension: _compared(step, dimension) for dimension in dimensions}
        if number == 2:
            by_round.append([_row(1, d, one.before, notes) for d, (one, notes) in found.items()])
        if steps:
            rows = [_later_row(number, step, d, *own) for d, own in found.items()]
            for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
                row["p_adjusted"] = row["p"] if row["dimension"] is analysis.primary else p
            by_round.append(rows)
    return chain(*zip(*by_round, strict=True))


def _compared(step: TwoRounds, dimension: AtLevel) -> tuple[AlphaChange, list[str]]:
    """Return the change in the panel's alpha on one dimension, and notes on who was left out."""
    members = step.after.members
    is_alone = step.before is step.after
    pairs = [(m, m) for m in members] if is_alone else step.raters(step.before.members, members)
    given = {pair[1]: step.answers(pair, dimension) for pair in pairs}
    both = {member: own for member, own in given.items() if all(map(len, own))}
    # Use only the members who rated in both rounds. If there are fewer than two, use every member,
    # so that the earlier round's alpha can still be shown.
    used = both if len(both) > 1 else given
    found = alpha_change(list(used.values()), dimension.space, step.units, step.lacks_discussed)
    notes: list[str] = []
    if len(used) < max(len(members), len(step.before.members)):
        notes.append(f"Only {raters_listed(list(used)) or 'nobody'} rated in both rounds")
    if behind := [member for at, member in enumerate(used) if at in found.behind]:
        notes.append(f"Left out for rating far less in one round: {raters_listed(behind)}")
    return found, notes


def _row(number: int, dimension: AtLevel, found: RoundAlpha, notes: list[str]) -> Row:
    if found.alpha.value is None:
        notes = ["Undefined: too little overlap, or every answer is the same", *notes]
    elif not is_enough(found.n, found.items):
        notes = ["Too early to tell", *notes]
    elif found.alpha.low is None:
        notes = ["Too few independent units for an interval", *notes]
    row = {"round": number, "dimension": dimension, "n": found.n, "note": notes}
    return row | with_interval("alpha", found.alpha)


def _later_row(
    number: int, step: TwoRounds, dimension: AtLevel, found: AlphaChange, notes: list[str]
) -> Row:
    if count := len(step.left_out[1]):
        what = "used for discussion or as examples before this round"
        notes = [*notes, f"Left out: conversations {what} ({count:,})"]
    if found.change.value is not None:
        both_ways = [_BOTH_WAYS] if found.is_paired and step.lacks_discussed else []
        notes = [*notes, *both_ways, _SAME if found.is_paired else _OTHER, *step.progress.notes]
    is_early = min(found.before.n, found.after.n) < ENOUGH_CONVERSATIONS
    row = _row(number, dimension, found.after, notes) | with_interval("change", found.change)
    return row | {"p": None if is_early else found.p}


@table(
    title="Each rater against their earlier self",
    reading="Kappa compares a rater's answers with their own in the round before, so it includes "
    "what they remember. The shift is how much higher they now rate.",
    columns="rater dimension n kappa shift note",
    intervals="kappa",
    on_categories="A category's kappa is unweighted, and it has no shift.",
    empty="This needs a later round in which someone rated the same conversations again.",
    needs_study=True,
    shows_earlier_rounds=True,
)
def retest(analysis: Analysis) -> Iterator[Row]:
    if analysis.study.previous_round is None:
        return
    # Keep the discussed conversations. They had the largest errors, so kappa would be too high
    # without them.
    step = TwoRounds(analyses_up_to(analysis)[-2], analysis, keeps_discussed=True)
    for pair in step.raters(step.before.single_raters, analysis.chosen(analysis.single_raters)):
        for dimension in analysis.dimensions:
            first, second = step.answers(pair, dimension)
            paired = Paired.of(first, second, step.units)
            [kappa] = weighted_kappas([paired], dimension.space, analysis.spacing)
            if kappa.n:
                # This table has no p, so drop the note that explains why p is missing.
                notes = [note for note in kappa.notes if not note.startswith("No test")]
                shifts = second.values - first.at(second.items)
                yield with_interval("kappa", kappa) | {
                    "rater": pair[1].name,
                    "dimension": dimension,
                    "n": kappa.n,
                    "shift": float(np.nanmean(shifts)) if dimension.has_mean else None,
                    "note": notes,
                }


def change_sentence(analysis: Analysis) -> str:
    """Say on which dimensions the panel's alpha clearly changed since the round before.

    If the study has a primary dimension, speak of that dimension alone.
    """
    if withheld := rounds.why_withheld(analysis):
        return withheld
    number = len(analysis.study.rounds)
    if number == 1:
        return "This is the first round, so there is no earlier one to compare it with."
    if not analysis.members:
        return "Rounds are compared by the panel's agreement, and this round has no gold set yet."
    primary = analysis.primary
    rows = [
        row
        for row in rounds.all_rows(analysis)
        if row["round"] == number and row["p_adjusted"] is not None
        if not primary or analysis.dimension(row["dimension"], row["level"]) is primary
    ]
    on_primary = f" on {primary.title}" if primary else ""
    if not rows:
        return (
            f"It is too early to compare the rounds{on_primary}: each needs "
            f"{ENOUGH_CONVERSATIONS} {analysis.study.item_word}s that two members rated, and an "
            "interval for its alpha."
        )

    titles = {(one.key, one.asked_of): one.title for one in analysis.dimensions}

    progress = TwoRounds(analyses_up_to(analysis)[-2], analysis).progress
    clear = [row for row in rows if row["p_adjusted"] < progress.error_rate]

    def described(row: Row) -> str:
        title = titles[row["dimension"], row["level"]]
        return title if len(clear) > 2 else f"{title} by {abs(row['change']):.2f}"

    found = [
        f"{verb} on {listed(own)}"
        for verb, sign in (("rose", 1), ("fell", -1))
        if (own := [described(row) for row in clear if sign * row["change"] > 0])
    ]
    start = "So far, from" if progress.so_far else "From"
    start += f" round {number - 1} to round {number}, the panel's alpha"
    if not found:
        return f"{start} shows no clear change{on_primary}."
    return f"{start} {', and '.join(found)}."
