"""Whether the ratings that a claim rests on are still arriving, and how sure the claim must be.

Someone who watches a live page can stop the study as soon as it shows a pass or a difference. With
95% intervals, about a fifth of studies would then make a false claim. So until the ratings are
complete, a claim must hold at 99.7%.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from typing import NamedTuple

from frameworks.models import BaseJob, JudgeRun, Origin, Phase, Rater, Sample, Status, Submission
from frameworks.reliability.answers import Ints
from frameworks.reliability.verdict import Rule
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.sample_weights import sample_of
from frameworks.studies import places

_CLOSE = "all are in, or the study is closed under Settings"
_NEXT_CHAT = 0  # a made-up primary key, for the chat that a participant may still have


class Progress(NamedTuple):
    # Completes the note “a claim must hold at 99.7% until ...”. It is empty once all ratings are
    # in.
    until: str = ""

    @property
    def so_far(self) -> bool:
        return bool(self.until)

    @property
    def error_rate(self) -> float:
        """The significance level. A claim needs an adjusted two-sided p below this value."""
        return Rule(self.so_far).error_rate

    @property
    def notes(self) -> list[str]:
        rule = f"Ratings are still arriving, so a claim must hold at 99.7% until {self.until}"
        return [rule] if self.so_far else []


COMPLETE, RATING, RUNNING = Progress(), Progress(_CLOSE), Progress("the judge's run ends")


class _Work(NamedTuple):
    """The conversations that a rater is offered, has finished, and has begun."""

    offered: Set[int]
    done: Set[int] = frozenset()
    drafts: Set[int] = frozenset()
    gets_checks: bool = False  # whether the rater also gets gold conversations, as quality checks

    def has_ahead(self, among: Set[int] | None) -> bool:
        """Tell whether the rater has a conversation left to rate.

        If `among` is given, only those conversations count.
        """
        if among is None:
            return bool(self.drafts) or not self.offered <= self.done
        if self.gets_checks and not self.offered <= self.done:
            return not among <= self.done
        return not (self.drafts.isdisjoint(among) and among & self.offered <= self.done)


def progress_of(
    analysis: Analysis, raters: Iterable[Rater | None], among: Ints | None = None
) -> Progress:
    """Tell whether these raters still have conversations to rate.

    If `among` is given, only those conversations count. None in `raters` stands for gold. Gold is
    incomplete while a member of the panel has more to rate, or while a sample is only partly rated.
    """
    if analysis.study.pk is None or not analysis.study.is_open:
        return COMPLETE
    raters, work = list(raters), analysis.once_a_revision("work", lambda: _work_in(analysis))
    wanted = None if among is None else set(among.tolist())
    if None in raters and _is_sample_partly_rated(analysis, work):
        return RATING
    found = COMPLETE
    for rater in (one for named in raters for one in _raters_behind(analysis, named)):
        if rater.pk in work and work[rater.pk].has_ahead(wanted):
            if rater.pk not in analysis.judges:
                return RATING
            found = RUNNING
    return found


def _raters_behind(analysis: Analysis, rater: Rater | None) -> list[Rater]:
    """List the individual raters whose ratings make up this rater's values.

    Gold (None) expands to the panel's members, and a pooled rater to the raters in the pool.
    """
    if rater is None:
        return [one for member in analysis.members for one in _raters_behind(analysis, member)]
    if not rater.pooled:
        return [rater]
    return analysis.once_a_revision(
        ("sources", rater.pk),
        lambda: list(rater.pool.sources()) if rater.is_live_pool else [],
    )


def _is_sample_partly_rated(analysis: Analysis, work: dict[int, _Work]) -> bool:
    if not (sample := sample_of(analysis)) or not sample.with_gold:
        return False
    # Do not wait for a conversation that a member has finished or skipped. A skipped conversation
    # may never get gold.
    done = (work[member.pk].done for member in analysis.members if member.pk in work)
    return bool(sample.without_gold.difference(*done))


def _work_in(analysis: Analysis) -> dict[int, _Work]:
    """Return the work of each running judge, and of each rater who has begun in the browser."""
    study = analysis.study
    runs = JudgeRun.objects.filter(judge__rater__study=study, state__in=BaseJob.BUSY)
    work = {pk: _Work(set(left)) for pk, left in runs.values_list("judge__rater", "conversations")}
    own = Submission.objects.filter(rater__study=study)
    rows = own.filter(rater__in=own.filter(origin=Origin.BROWSER).values("rater"))
    done, drafts = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    counts = Counter[int]()
    for pk, conversation, status, phase, origin in rows.exclude(status=Status.LAPSED).values_list(
        "rater", "conversation", "status", "phase", "origin"
    ):
        (drafts if status == Status.DRAFT else done)[pk].add(conversation)
        is_capped = phase in (Phase.MAIN, Phase.CHECK) and origin == Origin.BROWSER
        counts[pk] += is_capped and status == Status.SUBMITTED
    if not counts:
        return work

    given = defaultdict(list)
    of_samples = Sample.raters.through.objects.filter(sample__study=study).order_by("sample")
    for pk, sample in of_samples.values_list("rater", "sample"):
        given[pk].append(sample)
    panel = set(study.raters.filter(gold_sets__is_default=True).values_list("pk", flat=True))
    offers: dict[tuple[int, ...], set[int]] = {}
    for rater in (one for one in analysis.raters if one.pk in counts and not one.withdrawn_at):
        pk, is_apart = rater.pk, study.panel_apart and rater.pk in panel
        # A chat participant always counts as having work left, because more participants can join
        # for as long as the study is open.
        if rater.is_chat_participant:
            work[pk] = _Work({_NEXT_CHAT})
            continue
        if study.rater_cap is not None and not is_apart and counts[pk] >= study.rater_cap:
            work[pk] = _Work(set(), done[pk])
            continue
        # Reuse the query's result for raters who have the same samples, since they are offered the
        # same conversations. A large crowd then needs only one query.
        if (alike := (is_apart, *given[pk])) not in offers:
            offered = places.offered_to(rater).filter(is_example=False)
            offers[alike] = set(offered.values_list("pk", flat=True))
        checks = bool(study.gold_percent) and pk not in panel
        work[pk] = _Work(offers[alike], done[pk], drafts[pk], checks)
    return work
