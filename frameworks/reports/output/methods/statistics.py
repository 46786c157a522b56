"""The methods' paragraphs on the statistics that the HTML report shows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from frameworks import __version__
from frameworks.models import GOLD
from frameworks.reports.agreement import heatmap
from frameworks.reports.agreement.main_table import figures_of
from frameworks.reports.agreement.verdicts import CheckedVerdict, Verdicts
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.in_progress import progress_of
from frameworks.reports.data.sample_weights import NO_SAMPLE, sample_of
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import CORRECTED, FIELD, JUDGE, PEOPLE, of_items
from frameworks.reports.output import reported
from frameworks.reports.results import outcomes
from frameworks.reports.results.estimates_and_contrasts import Whose, estimates, rows_from
from frameworks.reports.results.finding import Basis, Finding, findings_in
from frameworks.reports.results.grouping import units_for
from frameworks.reports.results.preferences import preferences
from frameworks.reports.results.preferred import Preferred
from frameworks.reports.results.sources import SET_ASIDE_ONLY
from frameworks.reports.table import Row
from frameworks.reports.tables import TABLES
from frameworks.wording import listed

# How each of `reported.leads` was found.
_OF_LEADS = {
    "rounds": "Rounds were compared by the change in alpha among the members who rated in both"
    "{with_holm}. Conversations that had been discussed or made examples were left out of later "
    "rounds.",
    "course": "{by_place} by their place in the conversation.",
    "poor_turn": "Conversations with and without a turn in the worst quarter of its scale were "
    "compared by Cohen's d, within raters.",
    "metrics_and_ratings": "Systems' metrics were compared on shared contexts, with Holm's "
    "correction.",
    "metric_validity": "Metrics were compared with the ratings by Spearman's rho, with Holm's "
    "correction over metrics and dimensions.",
    "prediction": "Observers' scores were compared with the seekers' own as in Suh et al. (2025), "
    "against always giving the commonest answer.",
}


def paragraphs(analysis: Analysis) -> list[list[str]]:
    """Return the sentences on agreement, and those on the results, as one paragraph or two."""
    shown = heatmap.without_hidden(analysis)
    agreement, finding = [*_coefficients(shown), *_verdicts(shown)], reported.finding(shown)
    results = list(_comparison(finding, is_chosen=bool(analysis.field))) if finding else []
    if lead := reported.preference(shown):
        results += _win_rates(lead)
    holm = f", with Holm's correction over dimensions{_but_primary(analysis)}"
    holm = holm if len(analysis.rated_dimensions) > 1 else ""
    words = {"with_holm": holm, "by_place": _by_place(analysis)}
    results += [
        TABLES[name].why_withheld(shown) or _OF_LEADS[name].format(**words)
        for name in reported.leads(shown)
    ]
    closing = list(_intervals(analysis)) if agreement or results else []
    checksum = f" (ratings checksum {analysis.checksum})" if analysis.active_raters else ""
    closing.append(f"The analysis used Attune {__version__}{checksum}.")
    if len(agreement) > 1 and results:
        return [agreement, results + closing]
    return [agreement + results + closing]


def _by_place(analysis: Analysis) -> str:
    """Say what `course` does with the answers on turns. Codes are counted, and never averaged."""
    types = {one.has_mean for one in analysis.rated_dimensions if one.is_of_turns}
    if False not in types:
        return "Ratings of turns were averaged"
    if True in types:
        return "Ratings of turns were averaged, and their codes counted,"
    return "Codes of turns were counted"


def _coefficients(analysis: Analysis) -> Iterator[str]:
    """Name the coefficients in the main table, and whom each of them compares."""
    found = figures_of(replace(analysis, measure="kappa"))
    kinds = {line.kind for line in found.lines if line.has_overlap}
    types, measures = {one.has_mean for one in analysis.rated_dimensions}, []
    alpha, kappa = "interval alpha", "(1968) quadratically weighted kappa"
    if True not in types:
        alpha, kappa = "nominal alpha", "(1960) unweighted kappa"
    if found.alpha_among:
        measures.append(f"Krippendorff's (2011) {alpha} among {found.alpha_among}")
    sides = {heatmap.PAIR: "between raters", GOLD: "with gold"}
    if compared := listed(words for kind, words in sides.items() if kind in kinds):
        measures.append(f"Cohen's {kappa} {compared}")
    if measures:
        yield f"Agreement on each dimension was measured by {', and by '.join(measures)}."
        if len(types) > 1:
            yield "In categories, alpha was nominal and kappa unweighted."
        yield from dict.fromkeys(one.answers.how_agreed for one in analysis.rated_dimensions)
        if any(one.only_if for one in analysis.rated_dimensions):
            yield "Raters were compared on a question only where both had been asked it."
    if compared and True in types and analysis.spacing == "rank":
        yield (
            "Kappa's weights used a rating's position among the distinct values that the pair "
            "gave, rounded to two decimals."
        )


def _verdicts(analysis: Analysis) -> Iterator[str]:
    part = reported.on_gold_set_aside(analysis)
    checked = [one.verdict for own in (analysis, part) for one in reported.verdicts(own)]
    given = cast(list[CheckedVerdict], checked)
    if not given:
        return
    yield (
        "Leaving out each panel member in turn, a rater's kappa with the remaining gold was "
        "compared with that member's. A rater was at the panel's level if the interval of the mean "
        f"difference lay above −{analysis.study.margin:g}, and otherwise below the panel if it lay "
        "below 0."
    )
    if len(analysis.rated_dimensions) > 1:
        yield f"Verdicts on single dimensions had Holm's (1979) correction{_but_primary(analysis)}."
    checks = []
    if any(one.gap_without.value is not None for one in given):
        checks.append("without members who were below the panel")
    if any(one.coverage is not None and one.coverage < 1 for one in given):
        typical = "median or commonest answer" if analysis.categories else "median"
        checks.append(f"with unanswered items set to the rater's own {typical}")
    if checks:
        yield f"A pass also had to hold {listed(checks)}."
    if any((one.panel_kappa or 0) < 0.2 for one in given):
        yield "No pass was given where the panel's own kappa was under 0.2."
    for own, where in ((analysis, "gold"), (part, "the gold set aside")):
        has_judge = any(rater.pk in own.judges for rater in own.only or ())
        if has_judge and (tried := Verdicts(own).variants) > 1:
            yield f"A judge's pass had Bonferroni's correction for the {tried} tried on {where}."
    if analysis.gold.members_needed_note:
        yield "Verdicts used every item that at least 2 members rated."


def _comparison(finding: Finding, is_chosen: bool) -> Iterator[str]:
    """Describe how groups were compared, for the sources of ratings that the findings rest on.

    `is_chosen` says whether the researcher named the field to compare by.
    """
    analysis, grouping = finding.analysis, finding.grouping
    sources = {one.source for one in findings_in(analysis)}
    what = f"Values of {finding.dimension.title}" if FIELD in sources else "Ratings"
    if options := [one.dimension for one in findings_in(analysis) if one.dimension.option]:
        has_scales = len(options) < len(findings_in(analysis))
        what = "Ratings and each option's share" if has_scales else "The options' shares"
    if analysis.outcome == outcomes.MEAN:
        what = "Means over the dimensions, reversed where higher is worse,"
    if grouping.x is not None:
        how = f"regressed on {grouping.field}"
    else:
        how = f"compared by {grouping.field}" if finding.compares else "averaged"
    if grouping.unshared:
        how += " in the contexts that every group had"
    using = _using(finding, sources)
    if finding.compares and not is_chosen:
        what = f"In Attune's default comparison, {what[0].lower()}{what[1:]}"
    yield f"{what} were {how}{using and f', using {using}'}."
    if any(one.is_of_turns for one in options):
        yield "A share of turns was taken in each conversation, and averaged over conversations."
    over = ["pairs of groups"] if len(grouping.labels) > 2 else []
    every = [one.dimension for one in finding.on_each_dimension]
    over += ["options"] if finding.compares and any(one.option for one in every) else []
    if finding.compares and len({one.place for one in every}) > 1:
        over.append(f"dimensions{'' if analysis.outcome else _but_primary(analysis)}")
    if over and reported.is_tested(finding):
        yield f"Tests had Holm's correction over {listed(over)}."
    rows = [row for source in sources for row in rows_from(estimates, analysis, Whose(source))]
    yield from _on_gold_and_raters(analysis, rows, sources)
    if (unit := units_for(analysis, grouping).name) != units_of(analysis).name:
        yield f"In this comparison, each {unit} was taken as independent."


def _win_rates(lead: Preferred) -> Iterator[str]:
    analysis, each = lead.analysis, lead.on_each_dimension
    sources = {one.source for one in each}
    yield (
        "A system's win rate against another was its mean score over their pairs, using "
        f"{_using(lead, sources)}."
    )
    if not lead.has_two_systems:
        yield "A system's mean win rate gave each opponent the same weight."
    over = [] if lead.has_two_systems else ["pairs of systems"]
    over += [f"dimensions{_but_primary(analysis)}"] if each[1:] else []
    if any(row["p"] is not None for one in each for row in one.means(one.source)):
        holm = f", with Holm's correction over {listed(over)}" if over else ""
        yield f"Win rates were tested against one half{holm}."
    rows = [row for row in preferences.all_rows(analysis) if row["source"] in sources]
    yield from _on_gold_and_raters(analysis, rows, sources)


def _using(finding: Basis, sources: set[str]) -> str:
    """Say whose ratings these sources are."""
    analysis = finding.analysis
    whose = {
        CORRECTED: f"the ratings of {finding.judge}, corrected with gold by prediction-powered "
        "inference (Angelopoulos et al. 2023)",
        GOLD: "gold",
        PEOPLE: "the participants' ratings"
        if analysis.study.has_chats
        else "the mean of the raters",
        JUDGE: f"the uncorrected ratings of {finding.judge}",
    }
    return ", or else ".join(text for source, text in whose.items() if source in sources)


def _on_gold_and_raters(analysis: Analysis, rows: list[Row], sources: set[str]) -> Iterator[str]:
    """Say which gold these sources' rows of estimates used, and what they assumed."""
    if any(SET_ASIDE_ONLY in row["note"] for row in rows):
        yield "A judge whose prompt had been edited was corrected only with the gold set aside."
    if sources & {GOLD, CORRECTED}:
        if sample_of(analysis):
            yield "This used only the sample's gold, weighted inversely to its chance of selection."
        elif any(of_items(NO_SAMPLE, analysis.study) in row["note"] for row in rows):
            items = f"{analysis.study.item_word}s"
            yield f"No sample was recorded, so {items} with gold were taken as a random one."
    if PEOPLE in sources and not analysis.study.has_chats:
        yield "Raters were treated as a random sample."


def _intervals(analysis: Analysis) -> Iterator[str]:
    yield (
        f"Intervals (95%) came from a jackknife that left out one {units_of(analysis).name} at a "
        "time, with four pseudo-units added in the spirit of Agresti and Coull (1998)."
    )
    if progress_of(analysis, analysis.active_raters).so_far:
        yield "Claims on ratings that were still arriving had to hold at 99.7%."


def _but_primary(analysis: Analysis) -> str:
    primary = analysis.primary
    return f", apart from the primary dimension, {primary.title}" if primary else ""
