"""Puts win rates into words: the headline, what it rests on, its cautions and its method."""

from collections.abc import Iterator

import numpy as np

from frameworks.models import GOLD
from frameworks.reports.data.units import contexts_in
from frameworks.reports.labels import CORRECTED, JUDGE, PEOPLE, titles_listed
from frameworks.reports.results.finding_sentences import Sentences, role_of, with_so_far
from frameworks.reports.results.grouping import Remark, without_count
from frameworks.reports.results.preferences import EVEN
from frameworks.reports.results.preferred import Preferred, interval_of, percent
from frameworks.reports.results.sides import favoured_side
from frameworks.wording import counted, listed, quoted


def sentences_on_preference(lead: Preferred) -> Sentences:
    claim = _on_two(lead) if lead.has_two_systems else _on_several(lead)
    notes = dict.fromkeys(note for row in lead.means(lead.source) for note in row["note"])
    cautions = [f"{note}." for note in notes if not isinstance(note, Remark)]
    if not lead.has_two_systems:  # A note's count is of one pair of systems.
        cautions = list(dict.fromkeys(f"{without_count(one)}." for one in cautions))
    if not lead.is_round_robin:
        cautions.append("Not every two systems have a win rate, so their means are not comparable.")
    if not lead.is_reportable:
        claim += f", by the {role_of(lead)}'s uncorrected ratings"
        cautions.append("Do not report it until your panel has rated a random sample.")
    method = [*(f"{note}." for note in notes if isinstance(note, Remark)), *_allowance(lead)]
    details = list(filter(None, [_basis(lead), _elsewhere(lead), _side(lead)]))
    headline = with_so_far(f"on {lead.dimension.title}, {claim}.", lead.progress())
    # There is room for two sentences. With three, the basis folds away.
    return Sentences(headline, details[-2:], cautions, details[:-2] + method)


def _on_two(lead: Preferred) -> str:
    [row] = lead.of_system(lead.ranked[0], lead.source)
    system, versus = quoted(row["system"]), quoted(row["versus"])
    contexts = contexts_in(lead.analysis).of(lead.grouping.conversations)
    items = "contexts" if len(np.unique(contexts)) == len(contexts) else "pairs"
    share = f"{percent(row['win_rate'])} of {items} ({interval_of(row) or 'no interval'})"
    if row["ties"]:  # Where no tie can be given, these are the pairs on which the votes are split.
        share += ", counting " + (
            "a tie as half" if lead.dimension.allows_ties else "a split by its votes"
        )
    if row["is_clear"]:
        return f"{system} is preferred to {versus} in {share}"
    chance = ", which may be chance" if (row["win_rate_low"] or 0) > EVEN else ""
    return f"there is no clear preference: {system} beats {versus} in {share}{chance}"


def _on_several(lead: Preferred) -> str:
    if not (wins := lead.clear_wins):
        return f"there is no clear preference among the {len(lead.ranked)} systems"
    best, rates = lead.ranked[0], lead.mean_rates(lead.source)
    beaten = {row["versus"] for row in wins if row["system"] == best}
    if beaten and lead.is_round_robin and percent(rates[best]) != percent(rates[lead.ranked[1]]):
        others = listed((quoted(one) for one in lead.ranked if one in beaten), 4)
        return (
            f"{quoted(best)} has the highest mean win rate, {percent(rates[best])}, and is clearly "
            f"preferred to {others}"
        )
    compared = len(lead.means(lead.source))
    return f"there is a clear preference in {len(wins):,} of {compared:,} comparisons of systems"


def _basis(lead: Preferred) -> str:
    """Say whose preferences, in how many pairs, the result rests on."""
    source, name = lead.source, lead.means(lead.source)[0]["sample"]
    # A corrected row's n includes pairs that have only gold, so count the judge's own.
    pairs = counted(lead.count(JUDGE if source == CORRECTED else source), "pair")
    sample = f" from the sample {quoted(name)}" if name else ""
    judged = f"The {role_of(lead)} {quoted(lead.judge)} rated {pairs}"
    if source == GOLD and lead.is_of_everything:
        return f"This is the gold of all {pairs}."
    return {
        CORRECTED: f"{judged}, and the gold of {lead.count(source, 'n_gold'):,}{sample} corrects "
        "its errors.",
        GOLD: f"This is gold alone, on {pairs}{sample}.",
        PEOPLE: f"This is the mean of the people who rated {pairs}.",
        JUDGE: f"{judged}.",
    }[source]


def _elsewhere(lead: Preferred) -> str:
    """Name the questions that have a clear preference, if the leading one has none."""
    others = [one for one in lead.on_each_dimension if one.is_reportable and one.clear_wins]
    if lead.clear_wins or not others:
        return ""
    there = "As a secondary result, there" if lead.is_primary else "There"
    titles = titles_listed((one.dimension.title for one in others), 3)
    return f"{there} is a clear preference on {titles}."


def _side(lead: Preferred) -> str:
    if not (found := favoured_side(lead.analysis)):
        return ""
    return (
        f"People favour the {found.side} side: between equal systems it would win "
        f"{percent(found.rate)} of the time ({percent(found.low)} to {percent(found.high)})."
    )


def _allowance(lead: Preferred) -> Iterator[str]:
    """Yield sentences on how the claim allows for luck."""
    tested = [] if lead.has_two_systems else ["every two systems"]
    if lead.is_primary:
        yield "This is the primary dimension, so it is tested by itself."
    elif (count := len(lead.on_each_dimension)) > 1:
        tested.append(f"{count} dimensions")
    if tested:
        yield f"The test allows for {listed(tested)}, by Holm's correction."
    yield from (f"{note}." for note in lead.progress().notes)
